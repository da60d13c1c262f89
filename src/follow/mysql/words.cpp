#include "follow/mysql/words.h"

#include <algorithm>
#include <utility>

#include "base/parse.h"
#include "source/mysql_syntax.h"

namespace leasehold::follow::mysql {

void Words::advance() {
  std::string_view token;
  do {
    if (rest_.starts_with("*/")) rest_.remove_prefix(2);  // Of a comment that the server runs.
    token = source::first_token(rest_);
    rest_.remove_prefix(token.size());
  } while (!token.empty() && source::is_blank(token));
  current_ = lower_case(token);
}

bool Words::accept(Choice words) {
  if (std::ranges::find(words, current_) == words.end()) return false;
  advance();
  return true;
}

void Words::skip_any(Choice words) {
  while (accept(words)) {
  }
}

bool Words::seek(Choice words) {
  for (; !at_end(); advance()) {
    if (accept(words)) return true;
  }
  return false;
}

void Words::skip_clause() {
  for (int depth = 0; !at_end(); advance()) {
    if (depth == 0 && accept({","})) return;
    if (current_ == "(") ++depth;
    if (current_ == ")") --depth;
  }
}

// Double quotes make a name under ANSI_QUOTES.
std::optional<std::string> Words::take_identifier() {
  std::string token = current_;
  advance();
  if (token.empty()) return std::nullopt;
  const char first = token.front();
  if (source::is_name_byte(first)) return token;
  if (first != '`' && first != '"') return std::nullopt;
  std::string name;
  for (std::size_t at = 1; at + 1 < token.size(); at += token[at] == first ? 2 : 1)
    name += token[at];
  return name;
}

std::optional<TableName> Words::take_name(const std::string& default_schema) {
  accept({"."});  // `.users` is an old way to write `users`.
  std::optional<std::string> first = take_identifier();
  if (!first) return std::nullopt;
  if (!accept({"."})) return TableName{default_schema, std::move(*first)};
  return TableName{std::move(*first), take_identifier().value_or("")};
}

std::string Words::take_rest() {
  std::string joined;
  for (; !at_end(); advance()) joined += current_;
  return joined;
}

}  // namespace leasehold::follow::mysql
