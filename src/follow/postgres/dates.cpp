#include "follow/postgres/dates.h"

namespace leasehold::follow::postgres {

std::optional<std::string> respell_date(std::string_view iso, std::string_view date_style) {
  if (iso == "infinity" || iso == "-infinity") return std::string(iso);
  constexpr std::size_t kMonthAndDay = sizeof "-12-29" - 1;
  const std::size_t year_ends = iso.find_first_not_of("0123456789");
  if (year_ends < 4 || year_ends == iso.npos || iso.size() < year_ends + kMonthAndDay) return {};
  const std::string year(iso.substr(0, year_ends));
  const std::string month(iso.substr(year_ends + 1, 2));
  const std::string day(iso.substr(year_ends + 4, 2));
  const std::string rest(iso.substr(year_ends + kMonthAndDay));  // The time and the era.
  if (rest.find_first_of("+-") != rest.npos) return std::nullopt;

  if (date_style.starts_with("German")) return day + '.' + month + '.' + year + rest;
  const bool sql = date_style.starts_with("SQL");
  if (!sql && rest.find(':') != rest.npos) return std::nullopt;
  const char mark = sql ? '/' : '-';
  return (date_style.ends_with("DMY") ? day + mark + month : month + mark + day) + mark + year +
         rest;
}

}  // namespace leasehold::follow::postgres
