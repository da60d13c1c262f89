#include "client/connections/keys.h"

#include <stdexcept>

#include "base/key_spelling.h"
#include "leasehold/client.h"

namespace leasehold::client {
namespace {

std::size_t key_limit(std::string_view key, KeyRules rules) {
  if (rules == KeyRules::redis) return kLongestKeyBytes;
  return needs_base64(key) ? kMaxBase64KeyBytes : kMaxMemcachedKeyBytes;
}

}  // namespace

bool is_valid_key(std::string_view key) { return fits(key, KeyRules::memcached); }

std::string_view covering_prefix(std::string_view key) { return key.substr(0, kMaxBase64KeyBytes); }

bool fits(std::string_view key, KeyRules rules, std::size_t suffix_bytes) {
  return !key.empty() && key.size() + suffix_bytes <= key_limit(key, rules);
}

void check_key(std::string_view key, KeyRules rules, std::size_t suffix_bytes) {
  if (key.empty()) throw std::invalid_argument{"a key or prefix cannot be empty"};
  if (fits(key, rules, suffix_bytes)) return;
  const std::size_t limit = key_limit(key, rules);
  throw std::invalid_argument{"a key of " + std::to_string(key.size()) +
                              " bytes is too long: the limit is " +
                              std::to_string(limit - suffix_bytes) +
                              (limit == kMaxBase64KeyBytes ? " with spaces or control bytes" : "") +
                              (suffix_bytes > 0 ? " under this strategy" : "")};
}

}  // namespace leasehold::client
