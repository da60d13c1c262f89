#include "keys.h"

#include <openssl/evp.h>

#include <algorithm>
#include <stdexcept>

#include "leasehold/client.h"
#include "model/key.h"

namespace leasehold::client {
namespace {

// memcached applies its limit to a key as it is sent.
constexpr std::size_t kMaxBase64KeyBytes = kMaxKeyBytes / 4 * 3;

std::size_t key_limit(std::string_view key) {
  return needs_base64(key) ? kMaxBase64KeyBytes : kMaxKeyBytes;
}

}  // namespace

bool needs_base64(std::string_view key) {
  return std::ranges::any_of(key, [](unsigned char byte) { return byte <= ' ' || byte == 0x7F; });
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

bool is_valid_key(std::string_view key) { return !key.empty() && key.size() <= key_limit(key); }

std::string_view covering_prefix(std::string_view key) { return key.substr(0, kMaxBase64KeyBytes); }

void check_key(std::string_view key, std::size_t suffix_bytes) {
  if (key.empty()) throw std::invalid_argument{"a key or prefix cannot be empty"};
  const std::size_t limit = key_limit(key) - suffix_bytes;
  if (key.size() <= limit) return;
  throw std::invalid_argument{"a key of " + std::to_string(key.size()) +
                              " bytes is too long: the limit is " + std::to_string(limit) +
                              (needs_base64(key) ? " with spaces or control bytes" : "") +
                              (suffix_bytes > 0 ? " under this strategy" : "")};
}

}  // namespace leasehold::client
