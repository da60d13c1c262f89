#include "protocol/redis/pattern.h"

#include <algorithm>
#include <bitset>
#include <utility>

namespace leasehold::redis {
namespace {

constexpr std::size_t kByteValues = 256;
constexpr std::size_t kWordBits = 64;
using ByteSet = std::bitset<kByteValues>;

unsigned char take_unsigned(std::string_view& text) {
  const auto byte = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  return byte;
}

// What follows a `[`, up to the `]` or the end.
ByteSet take_class(std::string_view& pattern) {
  const bool negated = pattern.starts_with('^');
  if (negated) pattern.remove_prefix(1);
  ByteSet bytes;
  while (!pattern.empty()) {
    const unsigned char first = take_unsigned(pattern);
    if (first == ']') break;
    if (first == '\\' && !pattern.empty()) {
      bytes.set(take_unsigned(pattern));
    } else if (pattern.size() >= 2 && pattern.front() == '-') {
      pattern.remove_prefix(1);
      const unsigned char second = take_unsigned(pattern);
      for (unsigned byte = std::min(first, second); byte <= std::max(first, second); ++byte)
        bytes.set(byte);
    } else {
      bytes.set(first);
    }
  }
  return negated ? ~bytes : bytes;
}

}  // namespace

Pattern::Pattern(std::string_view pattern)
    : width_(pattern.size() / kWordBits + 1),
      reached_by_(kByteValues * width_),
      starred_(width_),
      state_(width_) {
  const auto mark_last = [&](Bits& bits, std::size_t row) {
    bits[row * width_ + last_ / kWordBits] |= std::uint64_t{1} << last_ % kWordBits;
  };
  while (!pattern.empty()) {
    const unsigned char first = take_unsigned(pattern);
    if (first == '*') {
      mark_last(starred_, 0);
      continue;
    }
    ++last_;
    if (first != '?' && first != '[') {
      mark_last(reached_by_, first == '\\' && !pattern.empty() ? take_unsigned(pattern) : first);
      continue;
    }
    const ByteSet bytes = first == '[' ? take_class(pattern) : ~ByteSet{};
    for (std::size_t byte = 0; byte < kByteValues; ++byte) {
      if (bytes[byte]) mark_last(reached_by_, byte);
    }
  }
}

bool Pattern::matches(std::string_view text) {
  std::ranges::fill(state_, 0);
  state_.front() = 1;
  for (const unsigned char byte : text) {
    std::uint64_t carry = 0;
    std::uint64_t any = 0;
    for (std::size_t word = 0; word < width_; ++word) {
      const std::uint64_t before = state_[word];
      const std::uint64_t advanced = before << 1 | std::exchange(carry, before >> (kWordBits - 1));
      state_[word] = (advanced & reached_by_[byte * width_ + word]) | (before & starred_[word]);
      any |= state_[word];
    }
    if (any == 0) return false;
  }
  return (state_[last_ / kWordBits] >> last_ % kWordBits & 1) != 0;
}

}  // namespace leasehold::redis
