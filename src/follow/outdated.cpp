#include "follow/outdated.h"

#include <algorithm>

#include "leasehold/client.h"

namespace leasehold::follow {
namespace {

std::size_t bytes_of(const std::vector<std::string>& keys) {
  std::size_t bytes = 0;
  for (const std::string& key : keys) bytes += key.size();
  return bytes;
}

std::size_t weight_of(std::size_t count, std::size_t bytes) {
  constexpr std::size_t kBytesPerKey = 256;
  return std::max(count, bytes / kBytesPerKey);
}

}  // namespace

void Outdated::add_key(std::size_t rule, std::string key) {
  if (prefixes_.contains(rule)) return;
  if (key.size() > client::kLongestKeyBytes)
    key = std::string(key, 0, client::kLongestKeyBytes + 1);
  std::vector<std::string>& keys = keys_[rule];
  // The old and the new row mostly have one key, and so do neighbours under a coarse template.
  if (!keys.empty() && keys.back() == key) return;
  key_bytes_ += key.size();
  keys.push_back(std::move(key));
  ++key_count_;
}

void Outdated::add_prefix(std::size_t rule) {
  prefixes_.insert(rule);
  if (const auto covered = keys_.extract(rule)) {
    key_count_ -= covered.mapped().size();
    key_bytes_ -= bytes_of(covered.mapped());
  }
}

void Outdated::add_prefixes(const std::set<std::size_t>& rules) {
  for (const std::size_t rule : rules) add_prefix(rule);
}

void Outdated::merge(Outdated other) {
  add_prefixes(other.prefixes_);
  for (auto& [rule, keys] : other.keys_) {
    for (std::string& key : keys) add_key(rule, std::move(key));
  }
}

std::set<std::size_t> Outdated::rules() const {
  std::set<std::size_t> rules = prefixes_;
  for (const auto& [rule, keys] : keys_) rules.insert(rule);
  return rules;
}

std::size_t Outdated::weight() const { return weight_of(key_count_, key_bytes_); }

void Outdated::limit(std::size_t max_keys) {
  const auto of_rule = [](const Keys::value_type& entry) {
    return weight_of(entry.second.size(), bytes_of(entry.second));
  };
  while (weight() > max_keys) add_prefix(std::ranges::max_element(keys_, {}, of_rule)->first);
}

}  // namespace leasehold::follow
