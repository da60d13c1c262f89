#include "source/mysql_statement.h"

#include <mysql.h>
#include <mysqld_error.h>

#include <algorithm>
#include <array>

#include "base/parse.h"

namespace leasehold::source {
namespace {

bool has_backslash_escapes(const MysqlConnection& connection) {
  unsigned status = 0;
  mariadb_get_infov(connection.handle(), MARIADB_CONNECTION_SERVER_STATUS, &status);
  return (status & SERVER_STATUS_NO_BACKSLASH_ESCAPES) == 0;
}

bool is_plain_number(const std::string& text) {
  return text.find_first_not_of("-.0123456789") == text.npos && parse_number<double>(text);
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
    needs_number_.push_back(connection.is_mariadb() && is_compared_with_number(each));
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
bool MysqlStatement::is_compared_with_number(std::size_t placeholder) const {
  constexpr std::array kNumbers{"int", "decimal", "double", "float", " year", " bit"};
  const Handle trial = new_handle();
  const std::string text = placeholders_.replacing(placeholder, "row(0, 0)");
  mysql_stmt_prepare(trial.get(), text.data(), text.size());
  const std::string refusal = mysql_stmt_error(trial.get());
  return mysql_stmt_errno(trial.get()) == ER_ILLEGAL_PARAMETER_DATA_TYPES2_FOR_OPERATION &&
         std::ranges::any_of(kNumbers, [&](const std::string& type) {
           return refusal.find(type + " ") != refusal.npos;
         });
}

bool MysqlStatement::returns_rows() const { return mysql_stmt_field_count(handle_.get()) > 0; }

Rows MysqlStatement::execute(const std::vector<std::string>& parameters) {
  std::vector<MYSQL_BIND> bound;
  for (const std::size_t index : placeholders_.parameters()) {
    const std::string name = "$" + std::to_string(index + 1);
    if (index >= parameters.size()) throw Error("there is no value for " + name);
    if (needs_number_[bound.size()] && !is_plain_number(parameters[index])) {
      throw BadParameter(connection_.name() + ": " + name + " is not a number");
    }
    MYSQL_BIND& bind = bound.emplace_back();
    bind.buffer_type = MYSQL_TYPE_STRING;
    bind.buffer = const_cast<char*>(parameters[index].data());
    bind.buffer_length = parameters[index].size();
  }
  if (!bound.empty()) check(mysql_stmt_bind_param(handle_.get(), bound.data()));
  check(mysql_stmt_execute(handle_.get()));
  Rows rows = returns_rows() ? fetch() : Rows{};
  if (mysql_warning_count(connection_.handle()) > 0) refuse_if_warned_of(parameters);
  return rows;
}

void MysqlStatement::refuse_if_warned_of(const std::vector<std::string>& parameters) {
  for (const Row& warning : connection_.query("show warnings")) {
    const unsigned code = parse_number<unsigned>(warning.at(1).value_or("")).value_or(0);
    if (code != ER_TRUNCATED_WRONG_VALUE && code != ER_WRONG_VALUE) continue;
    const std::string message = warning.at(2).value_or("");
    for (const std::string& parameter : parameters) {
      if (is_quoted_in(message, parameter)) {
        throw BadParameter(connection_.name() + ": " + one_line(message));
      }
    }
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
