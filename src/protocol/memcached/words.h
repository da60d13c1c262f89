#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "base/parse.h"

namespace leasehold::memcached {

// The first space or control character in [at, end), or `end`. Looks at eight bytes at a time:
// words are too short to pay for a call of memchr.
[[nodiscard]] inline const char* find_gap(const char* at, const char* end) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  if constexpr (std::endian::native == std::endian::little) {
    for (; end - at >= 8; at += 8) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, at, sizeof bytes);
      const std::uint64_t gaps = (bytes - kOnes * '!') & ~bytes & kOnes * 0x80;
      if (gaps != 0) return at + std::countr_zero(gaps) / 8;
    }
  }
  while (at != end && static_cast<unsigned char>(*at) > ' ') ++at;
  return at;
}

// The words of a command line, which only spaces separate.
class Words {
 public:
  explicit Words(std::string_view line) : at_(line.data()), end_(line.data() + line.size()) {
    skip_spaces();
  }

  [[nodiscard]] bool empty() const { return at_ == end_; }
  // Where the next word begins.
  [[nodiscard]] const char* position() const { return at_; }

  // Empty once there are no more.
  [[gnu::always_inline]] std::string_view next() {
    const char* const begin = at_;
    const char* stop = find_gap(begin, end_);
    while (stop != end_ && *stop != ' ') stop = find_gap(stop + 1, end_);
    at_ = stop;
    skip_spaces();
    return {begin, static_cast<std::size_t>(stop - begin)};
  }

  [[nodiscard]] std::string_view last() const {
    Words rest = *this;
    std::string_view word;
    while (!rest.empty()) word = rest.next();
    return word;
  }

  [[nodiscard]] std::size_t count() const {
    std::size_t words = 0;
    for (Words rest = *this; !rest.empty(); rest.next()) ++words;
    return words;
  }

  // Leaps from space to space, `limit` bytes at a time.
  [[nodiscard]] bool any_longer_than(std::size_t limit) const {
    for (std::string_view rest{at_, end_}; rest.size() > limit;) {
      const std::size_t space = rest.rfind(' ', limit);
      if (space == std::string_view::npos) return true;
      rest.remove_prefix(space + 1);
    }
    return false;
  }

 private:
  void skip_spaces() {
    while (at_ != end_ && *at_ == ' ') ++at_;
  }

  const char* at_;
  const char* end_;
};

// A number in a command line, where memcached allows a plus sign.
template <std::integral Number>
[[nodiscard]] std::optional<Number> parse_argument(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) [[unlikely]] {
    word.remove_prefix(1);
  }
  return parse_number<Number>(word);
}

// memcached reads 64 bits and keeps 32, and mcrouter relies on it: it sends 64-bit flags, and an
// exptime of -1 as 4294967295.
[[nodiscard]] inline std::optional<std::int32_t> parse_exptime(std::string_view word) {
  const auto wide = parse_argument<std::int64_t>(word);
  return wide ? std::optional{static_cast<std::int32_t>(*wide)} : std::nullopt;
}
[[nodiscard]] inline std::optional<std::uint32_t> parse_flags(std::string_view word) {
  const auto wide = parse_argument<std::uint64_t>(word);
  return wide ? std::optional{static_cast<std::uint32_t>(*wide)} : std::nullopt;
}

}  // namespace leasehold::memcached
