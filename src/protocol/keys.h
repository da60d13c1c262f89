#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// How keys are spelled on the wire.
namespace leasehold::protocol {

// Whether a key can be sent as it is: 1 to 250 bytes, with no space or control character.
[[nodiscard]] bool is_plain_key(std::string_view key);

// Whether a key can be sent with the meta flag `b`: 1 to 186 bytes, which encode to at most 250.
[[nodiscard]] bool fits_base64_key(std::string_view key);

[[nodiscard]] std::string encode_base64(std::string_view bytes);
// Writes four letters for every three bytes or part of three, and returns their end.
char* encode_base64(std::string_view bytes, char* text);

// Decodes padded base64 into `storage`. Nothing when it is malformed, empty or does not fit.
[[nodiscard]] std::optional<std::string_view> decode_base64(std::string_view text,
                                                            std::span<char> storage);

// As keys appear in `lru_crawler metadump`. Decoding gives nothing for a malformed escape.
[[nodiscard]] std::string encode_percent(std::string_view bytes);
[[nodiscard]] std::optional<std::string> decode_percent(std::string_view text);

}  // namespace leasehold::protocol
