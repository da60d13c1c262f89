#include "protocol/keys.h"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "model/key.h"

namespace leasehold::protocol {
namespace {

constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool is_unreserved(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') || byte == '-' || byte == '.' || byte == '_' || byte == '~';
}

}  // namespace

bool is_plain_key(std::string_view key) {
  return !key.empty() && key.size() <= kMaxKeyBytes &&
         std::ranges::all_of(key, [](unsigned char byte) { return byte > ' ' && byte != 0x7f; });
}

bool fits_base64_key(std::string_view key) {
  return !key.empty() && key.size() <= kMaxKeyBytes / 4 * 3;
}

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  encode_base64(bytes, text.data());
  return text;
}

char* encode_base64(std::string_view bytes, char* text) {
  std::uint32_t bits = 0;
  int count = 0;
  for (const char byte : bytes) {
    bits = bits << 8 | static_cast<unsigned char>(byte);
    for (count += 8; count >= 6; count -= 6) *text++ = kBase64Digits[bits >> (count - 6) & 63];
  }
  if (count == 0) return text;
  *text++ = kBase64Digits[bits << (6 - count) & 63];
  return std::fill_n(text, (6 - count) / 2, '=');
}

std::optional<std::string_view> decode_base64(std::string_view text, std::span<char> storage) {
  if (text.empty() || text.size() % 4 != 0) return std::nullopt;
  if (text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
  if (text.size() * 3 / 4 > storage.size()) return std::nullopt;
  std::size_t size = 0;
  std::uint32_t bits = 0;
  int count = 0;
  for (const char letter : text) {
    const std::size_t digit = kBase64Digits.find(letter);
    if (digit == std::string_view::npos) return std::nullopt;
    bits = bits << 6 | static_cast<std::uint32_t>(digit);
    count += 6;
    if (count >= 8) {
      count -= 8;
      storage[size++] = static_cast<char>(bits >> count);
    }
  }
  return std::string_view{storage.data(), size};
}

std::string encode_percent(std::string_view bytes) {
  constexpr std::string_view kHexDigits = "0123456789ABCDEF";
  std::string text;
  for (const char byte : bytes) {
    const auto code = static_cast<unsigned char>(byte);
    if (is_unreserved(byte)) {
      text += byte;
    } else {
      text += {'%', kHexDigits[code >> 4], kHexDigits[code & 15]};
    }
  }
  return text;
}

std::optional<std::string> decode_percent(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    auto code = static_cast<unsigned char>(text.front());
    const std::size_t length = code == '%' ? 3 : 1;
    if (text.size() < length) return std::nullopt;
    const char* const end = text.data() + length;
    if (length == 3 && std::from_chars(&text[1], end, code, 16).ptr != end) return std::nullopt;
    bytes += static_cast<char>(code);
    text.remove_prefix(length);
  }
  return bytes;
}

}  // namespace leasehold::protocol
