#include "source/placeholders.h"

#include <algorithm>

#include "base/parse.h"
#include "source/database.h"
#include "source/mysql_syntax.h"

namespace leasehold::source {

Placeholders with_question_marks(std::string_view sql, bool backslash_escapes) {
  Placeholders result;
  while (!sql.empty()) {
    const std::string_view token = first_token(sql, backslash_escapes);
    sql.remove_prefix(token.size());
    const auto number =
        token.starts_with('$') ? parse_number<std::size_t>(token.substr(1)) : std::nullopt;
    if (number == 0U || token == "?") throw Error("parameters are written $1, $2 and so on");
    if (number) result.parameters.push_back(*number - 1);
    result.sql += number ? "?" : token;
  }
  return result;
}

}  // namespace leasehold::source
