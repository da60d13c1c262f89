#include "source/mysql_syntax.h"

#include <algorithm>
#include <cctype>

namespace leasehold::source {
namespace {

bool is_space(char byte) { return static_cast<unsigned char>(byte) <= ' '; }

bool opens_line_comment(std::string_view sql) {
  return sql.starts_with('#') || (sql.starts_with("--") && (sql.size() == 2 || is_space(sql[2])));
}

std::string_view through(std::string_view sql, std::string_view end, std::size_t from) {
  const std::size_t found = sql.find(end, from);
  return found == sql.npos ? sql : sql.substr(0, found + end.size());
}

std::string_view quoted(std::string_view sql, bool backslash_escapes) {
  std::size_t end = 1;
  while (end < sql.size()) {
    const bool is_quote = sql[end] == sql.front();
    if (is_quote && !sql.substr(end + 1).starts_with(sql.front())) break;
    end += is_quote || (backslash_escapes && sql[end] == '\\') ? 2 : 1;
  }
  return sql.substr(0, end + 1);
}

}  // namespace

bool is_name_byte(char byte) {
  const auto code = static_cast<unsigned char>(byte);
  return code >= 0x80 || std::isalnum(code) != 0 || byte == '_' || byte == '$';
}

std::string_view first_token(std::string_view sql, bool backslash_escapes) {
  if (sql.starts_with('\'') || sql.starts_with('"')) return quoted(sql, backslash_escapes);
  if (sql.starts_with('`')) return quoted(sql, false);
  if (opens_line_comment(sql)) return through(sql, "\n", 1);
  if (sql.starts_with("/*!") || sql.starts_with("/*M!")) {
    return sql.substr(0, sql.find_first_not_of("0123456789", sql.find('!') + 1));
  }
  if (sql.starts_with("/*")) return through(sql, "*/", 2);
  const auto word = std::ranges::find_if_not(sql, is_name_byte) - sql.begin();
  return sql.substr(0, std::max<std::size_t>(word, 1));
}

bool is_blank(std::string_view token) {
  return token.empty() || is_space(token.front()) || token.starts_with("/*") ||
         opens_line_comment(token);
}

}  // namespace leasehold::source
