#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "protocol/redis/words.h"

// What the parser and LongRequest both know of a request's bytes.
namespace leasehold::redis {

// Beyond these the connection is closed, as Redis closes it.
inline constexpr std::int64_t kMaxWords = std::int64_t{1} << 20;
inline constexpr std::int64_t kMaxWordBytes = std::int64_t{512} << 20;
inline constexpr std::size_t kMaxInlineBytes = std::size_t{64} << 10;

inline constexpr std::string_view kLineEnd = "\r\n";

// Why a connection's bytes can no longer be followed.
enum class Fault : std::uint8_t {
  none,
  word_count,
  word_length,
  word_type,  // Something other than a string, such as a nested array.
  line_end,
  inline_length,
  inline_quotes,
  before_login,  // Only a short request is read before it.
};

// The line `*3` that begins a request, or `$5` that begins a word.
struct Header {
  std::int64_t number = 0;
  std::size_t bytes = 0;  // Of the line; 0 until all of it has come.
  bool malformed = false;
  bool bad_line_end = false;
};

[[nodiscard]] Header read_any_header(std::string_view input);

// The input begins with the line's mark.
[[nodiscard]] inline Header read_header(std::string_view input) {
  constexpr std::size_t kUsualDigits = 4;
  std::int64_t number = 0;
  std::size_t at = 1;
  for (; at < input.size() && at <= kUsualDigits && input[at] >= '0' && input[at] <= '9'; ++at) {
    number = 10 * number + (input[at] - '0');
  }
  const bool usual = at > 1 && input[1] != '0' && input.substr(at).starts_with(kLineEnd);
  return usual ? Header{number, at + kLineEnd.size()} : read_any_header(input);
}

[[nodiscard]] inline Fault fault_of_word_count(const Header& header) {
  if (header.bad_line_end) return Fault::line_end;
  return header.malformed || header.number > kMaxWords ? Fault::word_count : Fault::none;
}
[[nodiscard]] inline Fault fault_of_word_length(const Header& header) {
  if (header.bad_line_end) return Fault::line_end;
  return header.malformed || header.number < 0 || header.number > kMaxWordBytes ? Fault::word_length
                                                                                : Fault::none;
}

}  // namespace leasehold::redis
