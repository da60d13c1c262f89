#pragma once

#include <charconv>
#include <concepts>
#include <optional>
#include <string_view>

#include "model/clock.h"

namespace leasehold {

// The one number parser: all of `text` must be a decimal number that fits in Number.
template <std::integral Number>
[[nodiscard]] std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

// A whole number with a unit (`250ms`, `5s`, `2m`, `1h`) in any letter case, or a bare `0`.
[[nodiscard]] std::optional<Duration> parse_duration(std::string_view text);

[[nodiscard]] bool equal_ignoring_case(std::string_view left, std::string_view right);

}  // namespace leasehold
