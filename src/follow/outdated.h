#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace leasehold::follow {

// Keys and whole prefixes that must be invalidated. Rules are named by their index.
class Outdated {
 public:
  using Keys = std::map<std::size_t, std::vector<std::string>>;

  // Of a key that is too long for any cache, only enough is kept to show that.
  void add_key(std::size_t rule, std::string key);
  void add_prefix(std::size_t rule);
  void add_prefixes(const std::set<std::size_t>& rules);
  void merge(Outdated other);

  // Replaces keys by their rule's prefix, the heaviest first, until weight() is at most `max_keys`.
  void limit(std::size_t max_keys);

  [[nodiscard]] const Keys& keys() const { return keys_; }
  [[nodiscard]] const std::set<std::size_t>& prefixes() const { return prefixes_; }
  [[nodiscard]] std::set<std::size_t> rules() const;
  [[nodiscard]] std::size_t key_count() const { return key_count_; }
  // The number of keys, or more if they are long: a bound on it is also one on memory.
  [[nodiscard]] std::size_t weight() const;
  [[nodiscard]] bool empty() const { return keys_.empty() && prefixes_.empty(); }

 private:
  Keys keys_;  // Of no rule in prefixes_.
  std::set<std::size_t> prefixes_;
  std::size_t key_count_ = 0;
  std::size_t key_bytes_ = 0;
};

}  // namespace leasehold::follow
