#include "follow/outdated.h"

#include <algorithm>

#include "base/key_spelling.h"

namespace leasehold::follow {

void Outdated::add_key(std::size_t rule, std::string key) {
  if (prefixes_.contains(rule)) return;
  if (key.size() > kMaxMemcachedKeyBytes) key = std::string(key, 0, kMaxMemcachedKeyBytes + 1);
  std::vector<std::string>& keys = keys_[rule];
  // The old and the new row mostly have one key, and so do neighbours under a coarse template.
  if (!keys.empty() && keys.back() == key) return;
  keys.push_back(std::move(key));
  ++key_count_;
}

void Outdated::add_prefix(std::size_t rule) {
  prefixes_.insert(rule);
  if (const auto covered = keys_.extract(rule)) key_count_ -= covered.mapped().size();
}

void Outdated::merge(Outdated other) {
  for (const std::size_t rule : other.prefixes_) add_prefix(rule);
  for (auto& [rule, keys] : other.keys_) {
    for (std::string& key : keys) add_key(rule, std::move(key));
  }
}

std::set<std::size_t> Outdated::rules() const {
  std::set<std::size_t> rules = prefixes_;
  for (const auto& [rule, keys] : keys_) rules.insert(rule);
  return rules;
}

void Outdated::limit(std::size_t max_keys) {
  const auto count = [](const Keys::value_type& entry) { return entry.second.size(); };
  while (key_count_ > max_keys) add_prefix(std::ranges::max_element(keys_, {}, count)->first);
}

}  // namespace leasehold::follow
