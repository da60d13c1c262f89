#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "follow/mysql/columns.h"

namespace leasehold::follow::mysql {

// What the catalogue adds to a table map's account of a column. MySQL and MariaDB number the map's
// signs and collations differently, and it has no word for the rest.
struct Format {
  enum class Kind { plain, uuid, inet4, inet6, unspellable };

  Kind kind = Kind::plain;
  bool is_unsigned = false;
  std::size_t zerofill = 0;  // The width to pad to.
  std::string charset;       // Empty for bytes.
};

struct Spelling {
  std::string usual;  // As a SELECT spells it, in UTF-8 and UTC.
  // As an application may have it instead: without ZEROFILL's zeros, or in the column's own
  // character set.
  std::optional<std::string> other;
};

// `bytes` is a cell of `column`. Nothing if its spelling cannot be known.
[[nodiscard]] std::optional<Spelling> spell(const Column& column, const Format& format,
                                            std::string_view bytes);

}  // namespace leasehold::follow::mysql
