#include "source/mysql_statement.h"

#include <mysql.h>
#include <mysqld_error.h>

#include <algorithm>
#include <initializer_list>

#include "base/parse.h"

namespace leasehold::source {
namespace {

bool has_backslash_escapes(const MysqlConnection& connection) {
  unsigned status = 0;
  mariadb_get_infov(connection.handle(), MARIADB_CONNECTION_SERVER_STATUS, &status);
  return (status & SERVER_STATUS_NO_BACKSLASH_ESCAPES) == 0;
}

bool is_integer(const std::string& text) {
  return parse_number<std::int64_t>(text) || parse_number<std::uint64_t>(text);
}

bool is_plain_number(const std::string& text) {
  return text.find_first_not_of("-.0123456789") == text.npos && parse_number<double>(text);
}

bool has_any(const std::string& text, std::initializer_list<const char*> parts) {
  return std::ranges::any_of(parts, [&](const char* part) { return text.find(part) != text.npos; });
}

// Returns the library's status. `values` has one for each placeholder.
int bind_and_execute(MYSQL_STMT* statement, const std::vector<std::string_view>& values) {
  std::vector<MYSQL_BIND> bound;
  for (const std::string_view value : values) {
    MYSQL_BIND& bind = bound.emplace_back();
    bind.buffer_type = MYSQL_TYPE_STRING;
    bind.buffer = const_cast<char*>(value.data());
    bind.buffer_length = value.size();
  }
  if (!bound.empty() && mysql_stmt_bind_param(statement, bound.data()) != 0) return 1;
  return mysql_stmt_execute(statement);
}

bool is_about_a_value(unsigned code) {
  return code == ER_TRUNCATED_WRONG_VALUE || code == ER_WRONG_VALUE ||
         code == ER_WRONG_VALUE_FOR_TYPE;
}

// A warning shortens a value and escapes what is not printable ASCII, so only a start is compared.
bool is_quoted_in(const std::string& message, const std::string& value) {
  constexpr std::size_t kQuotedBytes = 24;
  const auto is_escaped = [](unsigned char byte) { return byte < ' ' || byte > '~'; };
  std::string start(value.begin(), std::ranges::find_if(value, is_escaped));
  start.resize(std::min(start.size(), kQuotedBytes));
  return message.find("'" + start + (start == value ? "'" : "")) != message.npos;
}

}  // namespace

MysqlStatement::MysqlStatement(MysqlConnection& connection, const std::string& sql)
    : connection_(connection),
      placeholders_(sql, has_backslash_escapes(connection)),
      handle_(new_handle()) {
  const std::string text = placeholders_.with_question_marks();
  check(mysql_stmt_prepare(handle_.get(), text.data(), text.size()));
  const std::size_t count = placeholders_.parameters().size();
  if (mysql_stmt_param_count(handle_.get()) != count) {
    throw Error(connection_.name() + ": the server counts the statement's parameters differently");
  }
  for (std::size_t each = 0; each < count; ++each) {
    wants_.push_back(!returns_rows()           ? Wants::anything
                     : connection.is_mariadb() ? ask_mariadb(each)
                                               : ask_mysql(each));
  }
}

MysqlStatement::Handle MysqlStatement::new_handle() const {
  Handle handle(mysql_stmt_init(connection_.handle()), mysql_stmt_close);
  if (!handle) throw std::bad_alloc();
  return handle;
}

// MariaDB does not even warn when an index finds no row for the number that it made of a text, and
// reports no type for a parameter. But it names the other side's type when it refuses to prepare a
// comparison with a row.
MysqlStatement::Wants MysqlStatement::ask_mariadb(std::size_t placeholder) const {
  const Handle trial = new_handle();
  const std::string text = placeholders_.replacing(placeholder, "row(0, 0)");
  mysql_stmt_prepare(trial.get(), text.data(), text.size());
  const unsigned code = mysql_stmt_errno(trial.get());
  const std::string refusal = mysql_stmt_error(trial.get());
  if (code == ER_LOCK_WAIT_TIMEOUT) connection_.fail(code, refusal);
  if (code != ER_ILLEGAL_PARAMETER_DATA_TYPES2_FOR_OPERATION) return Wants::anything;
  if (has_any(refusal, {"int ", " year "})) return Wants::integer;
  return has_any(refusal, {"decimal ", "double ", "float "}) ? Wants::number : Wants::anything;
}

// MySQL warns of a text that is no number, and names the type that it wanted. It takes `1.5` or
// `1e5` for an integer in silence.
MysqlStatement::Wants MysqlStatement::ask_mysql(std::size_t placeholder) const {
  const Handle trial = new_handle();
  const std::string text = placeholders_.with_question_marks();
  std::vector<std::string_view> values(placeholders_.parameters().size(), "0");
  values[placeholder] = "x";
  if (mysql_stmt_prepare(trial.get(), text.data(), text.size()) != 0 ||
      bind_and_execute(trial.get(), values) != 0 || mysql_stmt_store_result(trial.get()) != 0) {
    const unsigned code = mysql_stmt_errno(trial.get());
    if (code == ER_LOCK_WAIT_TIMEOUT) connection_.fail(code, mysql_stmt_error(trial.get()));
    return Wants::anything;
  }
  for (const auto& [code, message] : connection_.warnings()) {
    if (!is_quoted_in(message, "x")) continue;
    if (has_any(message, {"INTEGER"})) return Wants::integer;
    if (has_any(message, {"DECIMAL", "DOUBLE"})) return Wants::number;
  }
  return Wants::anything;
}

bool MysqlStatement::returns_rows() const { return mysql_stmt_field_count(handle_.get()) > 0; }

void MysqlStatement::require_suitable(const std::vector<std::string>& parameters) const {
  for (std::size_t each = 0; each < wants_.size(); ++each) {
    const std::size_t index = placeholders_.parameters()[each];
    const auto name = [&] { return connection_.name() + ": $" + std::to_string(index + 1); };
    if (index >= parameters.size()) throw Error(name() + " has no value");
    if (wants_[each] == Wants::integer && !is_integer(parameters[index])) {
      throw BadParameter(name() + " is not an integer");
    }
    if (wants_[each] == Wants::number && !is_plain_number(parameters[index])) {
      throw BadParameter(name() + " is not a number");
    }
  }
}

Rows MysqlStatement::execute(const std::vector<std::string>& parameters) {
  require_suitable(parameters);
  std::vector<std::string_view> values;
  for (const std::size_t index : placeholders_.parameters()) values.emplace_back(parameters[index]);
  const auto refuse_if_about_parameter = [&](unsigned code, const std::string& message) {
    const auto is_quoted = [&](const std::string& value) { return is_quoted_in(message, value); };
    // Some functions quote the placeholder instead of its value.
    if (is_about_a_value(code) && (is_quoted("?") || std::ranges::any_of(parameters, is_quoted))) {
      throw BadParameter(connection_.name() + ": " + one_line(message));
    }
  };
  try {
    check(bind_and_execute(handle_.get(), values));
    Rows rows = returns_rows() ? fetch() : Rows{};
    for (const auto& [code, message] : connection_.warnings()) {
      refuse_if_about_parameter(code, message);
    }
    return rows;
  } catch (const BadValue&) {
    refuse_if_about_parameter(mysql_stmt_errno(handle_.get()), mysql_stmt_error(handle_.get()));
    throw;
  }
}

Rows MysqlStatement::fetch() {
  constexpr std::size_t kUsualBytes = 512;  // Holds any number, which the library spells itself.
  const unsigned count = mysql_stmt_field_count(handle_.get());
  std::vector<MYSQL_BIND> columns(count);
  std::string buffers(count * kUsualBytes, '\0');
  std::vector<unsigned long> lengths(count);
  std::vector<my_bool> nulls(count);
  for (unsigned column = 0; column < count; ++column) {
    columns[column].buffer_type = MYSQL_TYPE_STRING;
    columns[column].buffer = &buffers[column * kUsualBytes];
    columns[column].buffer_length = kUsualBytes;
    columns[column].length = &lengths[column];
    columns[column].is_null = &nulls[column];
  }
  check(mysql_stmt_bind_result(handle_.get(), columns.data()));
  check(mysql_stmt_store_result(handle_.get()));

  Rows rows;
  for (int status = 0; (status = mysql_stmt_fetch(handle_.get())) != MYSQL_NO_DATA;) {
    if (status != MYSQL_DATA_TRUNCATED) check(status);
    Row& row = rows.emplace_back(count);
    for (unsigned column = 0; column < count; ++column) {
      if (nulls[column] != 0) continue;
      row[column] = lengths[column] <= kUsualBytes
                        ? buffers.substr(column * kUsualBytes, lengths[column])
                        : fetch_long(column, lengths[column]);
    }
  }
  mysql_stmt_free_result(handle_.get());
  return rows;
}

std::string MysqlStatement::fetch_long(unsigned column, std::size_t length) {
  std::string value(length, '\0');
  MYSQL_BIND whole{};
  whole.buffer_type = MYSQL_TYPE_STRING;
  whole.buffer = value.data();
  whole.buffer_length = length;
  check(mysql_stmt_fetch_column(handle_.get(), &whole, column, 0));
  return value;
}

void MysqlStatement::check(int status) const {
  if (status != 0)
    connection_.fail(mysql_stmt_errno(handle_.get()), mysql_stmt_error(handle_.get()));
}

}  // namespace leasehold::source
