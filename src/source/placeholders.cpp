#include "source/placeholders.h"

#include "base/parse.h"
#include "source/database.h"
#include "source/mysql_syntax.h"

namespace leasehold::source {

Placeholders::Placeholders(std::string_view sql, bool backslash_escapes) {
  while (!sql.empty()) {
    const std::string_view token = first_token(sql, backslash_escapes);
    sql.remove_prefix(token.size());
    const auto number =
        token.starts_with('$') ? parse_number<std::size_t>(token.substr(1)) : std::nullopt;
    if (number == 0U || token == "?") throw Error("parameters are written $1, $2 and so on");
    if (number) {
      parameters_.push_back(*number - 1);
      texts_.emplace_back();
    } else {
      texts_.back() += token;
    }
  }
}

std::string Placeholders::with_question_marks() const { return replacing(0, "?"); }

std::string Placeholders::replacing(std::size_t placeholder, std::string_view expression) const {
  std::string sql = texts_.front();
  for (std::size_t each = 0; each < parameters_.size(); ++each) {
    sql.append(each == placeholder ? expression : "?").append(texts_[each + 1]);
  }
  return sql;
}

}  // namespace leasehold::source
