#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace leasehold::follow::postgres {

// Whether a value of the setting DateStyle, such as `SQL, DMY`, prints dates as ISO 8601 does.
[[nodiscard]] inline bool is_iso(std::string_view date_style) {
  return date_style.starts_with("ISO");
}

// A date or timestamp in ISO form, as PostgreSQL prints it under another DateStyle. Empty where
// that takes more than reordering: a zone's name, a weekday, a range or an array.
[[nodiscard]] std::optional<std::string> respell_date(std::string_view iso,
                                                      std::string_view date_style);

}  // namespace leasehold::follow::postgres
