#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace leasehold::redis {

// Redis's glob: `*`, `?`, `[a-c]`, `[^a]` and `\`, on any bytes, which fnmatch cannot do.
//
// It follows every way to match at once, one bit for each, so no pattern makes it backtrack.
class Pattern {
 public:
  explicit Pattern(std::string_view pattern);

  [[nodiscard]] bool matches(std::string_view text);
  // Roughly the steps that matches() takes on each byte.
  [[nodiscard]] std::size_t cost() const { return width_; }

 private:
  // Bit n stands for having matched n of the pattern's bytes, `?`s and classes.
  using Bits = std::vector<std::uint64_t>;

  std::size_t last_ = 0;
  std::size_t width_;  // Of a set of bits, in words.
  Bits reached_by_;    // For each byte, the bits that it can advance to.
  Bits starred_;       // The bits that any byte keeps.
  Bits state_;
};

}  // namespace leasehold::redis
