#pragma once

#include <openssl/evp.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// How keys are spelled in memcached's protocols, for the server and the client alike.
namespace leasehold {

// The limit applies to a key as it is sent, so one that needs base64 must be shorter.
inline constexpr std::size_t kMaxMemcachedKeyBytes = 250;
inline constexpr std::size_t kMaxBase64KeyBytes = kMaxMemcachedKeyBytes / 4 * 3;

// Whether the text has a space or a control character, which would be syntax in a command.
[[nodiscard]] inline bool needs_base64(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte <= ' ' || byte == 0x7f; });
}

// Whether a key can be sent as it is.
[[nodiscard]] inline bool is_plain_key(std::string_view key) {
  return !key.empty() && key.size() <= kMaxMemcachedKeyBytes && !needs_base64(key);
}

[[nodiscard]] inline bool fits_base64_key(std::string_view key) {
  return !key.empty() && key.size() <= kMaxBase64KeyBytes;
}

[[nodiscard]] inline std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  return text;
}

// Decodes padded base64 into `storage`. Nothing when it is malformed, empty or does not fit.
[[nodiscard]] inline std::optional<std::string_view> decode_base64(std::string_view text,
                                                                   std::span<char> storage) {
  const std::size_t padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  const std::string_view digits = text.substr(0, text.size() - padding);
  const std::size_t padded_bytes = text.size() / 4 * 3;
  // OpenSSL would skip white space, and take `=` anywhere as a zero.
  if (text.empty() || text.size() % 4 != 0 || padded_bytes > storage.size() ||
      needs_base64(digits) || digits.find('=') != std::string_view::npos) {
    return std::nullopt;
  }
  const int decoded = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(storage.data()),
                                      reinterpret_cast<const unsigned char*>(text.data()),
                                      static_cast<int>(text.size()));
  if (decoded != static_cast<int>(padded_bytes)) return std::nullopt;
  return std::string_view{storage.data(), padded_bytes - padding};
}

// As keys appear in `lru_crawler metadump`.
[[nodiscard]] inline std::string encode_percent(std::string_view bytes) {
  constexpr std::string_view kHexDigits = "0123456789ABCDEF";
  std::string text;
  for (const char byte : bytes) {
    const auto code = static_cast<unsigned char>(byte);
    const bool unreserved = (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
                            (byte >= '0' && byte <= '9') || byte == '-' || byte == '.' ||
                            byte == '_' || byte == '~';
    if (unreserved) {
      text += byte;
    } else {
      text += {'%', kHexDigits[code >> 4], kHexDigits[code & 15]};
    }
  }
  return text;
}

// A `%` that begins no escape stands for itself.
[[nodiscard]] inline std::string decode_percent(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    unsigned char code = 0;
    const bool escaped = text.front() == '%' && text.size() >= 3 &&
                         std::from_chars(&text[1], &text[2] + 1, code, 16).ptr == &text[2] + 1;
    bytes += escaped ? static_cast<char>(code) : text.front();
    text.remove_prefix(escaped ? 3 : 1);
  }
  return bytes;
}

}  // namespace leasehold
