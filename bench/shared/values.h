#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <string_view>

namespace leasehold::bench {

// Every key ends in its number, written with this many digits.
inline constexpr std::size_t id_digits = 10;

// A key's value is its digits followed by random letters from a place that the digits choose. So
// any reply can be checked, or made up by the floor, without remembering anything.
class Values {
 public:
  explicit Values(std::size_t largest) : letters_(largest + places, ' ') {
    std::minstd_rand random;
    for (char& letter : letters_) letter = static_cast<char>('a' + random() % 26);
  }

  // What follows `digits` in a value of `size` bytes.
  [[nodiscard]] std::string_view tail(std::string_view digits, std::size_t size) const {
    const std::size_t place = (digits[id_digits - 2] & 15U) * 16 + (digits[id_digits - 1] & 15U);
    return {letters_.data() + place, size - id_digits};
  }

 private:
  static constexpr std::size_t places = 256;
  std::string letters_;
};

}  // namespace leasehold::bench
