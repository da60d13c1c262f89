#include "follow/mysql/statement.h"

#include <algorithm>
#include <initializer_list>

#include "base/parse.h"
#include "source/mysql_syntax.h"

namespace leasehold::follow::mysql {
namespace {

// A statement's tokens in lower case, without comments or the quotes around names.
class Words {
 public:
  explicit Words(std::string_view text) : rest_(text) { advance(); }

  [[nodiscard]] const std::string& current() const { return current_; }

  void advance() {
    std::string_view token;
    do {
      if (rest_.starts_with("*/")) rest_.remove_prefix(2);
      token = source::first_token(rest_);
      rest_.remove_prefix(token.size());
    } while (!token.empty() && source::is_blank(token));
    current_ = lower_case(token);
    if (current_.size() > 2) std::erase(current_, '`');
  }

  // Moves past the current word if it is one of these.
  bool accept(std::initializer_list<std::string_view> words) {
    if (std::ranges::find(words, current_) == words.end()) return false;
    advance();
    return true;
  }

  [[nodiscard]] std::string joined_rest() {
    std::string joined;
    for (; !current_.empty(); advance()) joined += current_;
    return joined;
  }

 private:
  std::string_view rest_;
  std::string current_;
};

Statement classify_xa(Words& words) {
  if (words.accept({"start", "begin"})) return {Statement::Kind::begin};
  if (words.accept({"commit"})) return {Statement::Kind::xa_commit, words.joined_rest()};
  if (words.accept({"rollback"})) return {Statement::Kind::xa_rollback, words.joined_rest()};
  return {Statement::Kind::harmless};
}

// No index, view, trigger, routine or user has rows of its own.
Statement::Kind classify_definition(Words& words, bool destroys) {
  while (words.accept({"online", "offline", "ignore", "no_write_to_binlog", "local"})) {
  }
  if (words.accept({"table", "tables"})) {
    return destroys ? Statement::Kind::alters_table : Statement::Kind::creates_table;
  }
  if (destroys && words.accept({"database", "schema"})) return Statement::Kind::drops_schema;
  return Statement::Kind::harmless;
}

// Amazon RDS writes to mysql.rds_heartbeat2 and its like every few minutes, as statements.
bool is_housekeeping(Words& words, std::string schema) {
  if (!words.accept({"insert", "replace", "update", "delete"})) return false;
  while (words.accept({"ignore", "into", "from"})) {
  }
  std::string table = words.current();
  words.advance();
  if (words.accept({"."})) schema = std::exchange(table, words.current());
  return schema == "mysql" && table.starts_with("rds_");
}

}  // namespace

Statement classify(const Query& query) {
  using Kind = Statement::Kind;
  Words words(query.text);
  while (words.accept({"set"})) {
    if (words.accept({"password", "default"})) return {Kind::harmless};
    if (!words.accept({"statement"})) return {Kind::changes_rows};
    while (!words.accept({"for"})) {
      if (words.current().empty()) return {Kind::changes_rows};
      words.advance();
    }
  }
  if (words.accept({"begin"})) return {Kind::begin};
  if (words.accept({"commit"})) return {Kind::end};
  if (words.accept({"rollback"})) return {words.accept({"to"}) ? Kind::harmless : Kind::end};
  if (words.accept({"xa"})) return classify_xa(words);
  if (words.accept({"truncate"})) return {Kind::empties_table};
  if (words.accept({"create"})) {
    return {classify_definition(words, words.accept({"or"}) && words.accept({"replace"}))};
  }
  if (words.accept({"alter"})) {
    return {words.accept({"database", "schema"}) ? Kind::harmless
                                                 : classify_definition(words, true)};
  }
  if (words.accept({"drop", "rename", "repair"})) return {classify_definition(words, true)};
  if (words.accept({"", "savepoint", "release", "analyze", "optimize", "flush", "grant", "revoke",
                    "install", "uninstall"}) ||
      is_housekeeping(words, std::string(query.schema))) {
    return {Kind::harmless};
  }
  return {Kind::changes_rows};
}

bool mentions(std::string_view text, std::string_view name) {
  // The text is in its session's character set, and doubles the quotes in a name.
  const auto is_awkward = [](unsigned char byte) { return byte >= 0x80; };
  if (name.find_first_of("`\"") != name.npos) return true;
  if (std::ranges::any_of(name, is_awkward)) return std::ranges::any_of(text, is_awkward);

  const std::string lower = lower_case(text);
  const std::string wanted = lower_case(name);
  for (std::size_t at = lower.find(wanted); at != lower.npos; at = lower.find(wanted, at + 1)) {
    const std::size_t end = at + wanted.size();
    std::string_view before(lower.data(), at);
    // A comment that the server runs may have the name right after its version.
    const std::size_t digits_from = before.find_last_not_of("0123456789") + 1;
    if (before.substr(0, digits_from).ends_with('!')) before = {};
    if ((before.empty() || !source::is_name_byte(before.back())) &&
        (end == lower.size() || !source::is_name_byte(lower[end]))) {
      return true;
    }
  }
  return false;
}

}  // namespace leasehold::follow::mysql
