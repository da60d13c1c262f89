#pragma once

#include <cstddef>
#include <string>

namespace leasehold {

// `1234567` as `1,234,567`.
[[nodiscard]] inline std::string with_commas(std::string digits) {
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

}  // namespace leasehold
