#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/parse.h"

namespace leasehold::redis {

// A command's name, and then its arguments.
using Words = std::span<const std::string_view>;

// Redis takes a number only as it would print it: no `+`, no leading zero, and no `-0`.
[[nodiscard]] inline std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (text.size() > 1 && (text.starts_with('0') || text.starts_with("-0"))) return std::nullopt;
  return parse_number<std::int64_t>(text);
}

[[nodiscard]] constexpr char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + ('a' - 'A')) : letter;
}

// Whether the word is that name, which is in lower case, in any case.
[[nodiscard]] constexpr bool is(std::string_view word, std::string_view name) {
  if (word.size() != name.size()) return false;
  for (std::size_t index = 0; index < word.size(); ++index) {
    if (to_lower(word[index]) != name[index]) return false;
  }
  return true;
}

}  // namespace leasehold::redis
