#include "follow/mysql/schema.h"

#include <algorithm>
#include <stdexcept>

#include "base/parse.h"

namespace leasehold::follow::mysql {

TableName TableName::parse(std::string_view text, const std::string& default_schema) {
  std::vector<std::string> parts{""};
  bool is_quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_quoted && text.substr(at).starts_with("``")) {
      parts.back() += text[++at];
    } else if (text[at] == '`') {
      is_quoted = !is_quoted;
    } else if (text[at] == '.' && !is_quoted) {
      parts.emplace_back();
    } else {
      parts.back() += text[at];
    }
  }
  if (is_quoted || parts.size() > 2 || std::ranges::count(parts, "") > 0) {
    throw std::invalid_argument("'" + std::string(text) + "' is not TABLE or DATABASE.TABLE");
  }
  if (parts.size() == 1 && default_schema.empty()) {
    throw std::invalid_argument("--source names no database, so write the table as DATABASE." +
                                std::string(text));
  }
  return {parts.size() == 2 ? parts.front() : default_schema, parts.back()};
}

TableName TableName::folded(bool folds_case) const {
  return folds_case ? TableName{lower_case(schema), lower_case(name)} : *this;
}

}  // namespace leasehold::follow::mysql
