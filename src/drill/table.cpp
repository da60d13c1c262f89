#include "drill/table.h"

#include <algorithm>

#include "base/parse.h"

namespace leasehold::drill {
namespace {

constexpr std::size_t kServerConnections = 8;
constexpr int kRowsPerInsert = 10'000;

}  // namespace

Table::Table(const std::string& url, std::string name, int rows, std::ostream& warnings)
    : engine_(source::engine_of(url)), name_(std::move(name)), warnings_(warnings) {
  connections_ =
      std::vector<Connection>(engine_ == source::Engine::sqlite ? 1 : kServerConnections);
  // Waiting for the disk would hold up readers behind a write. PostgreSQL's switch for that risks
  // only the drill's last commits, while SQLite's and MySQL's would put others' data at risk.
  const source::Options options{.access = source::Access::read_write,
                                .settings = {{"synchronous_commit", "off"}}};
  for (Connection& connection : connections_) connection.database = source::open(url, options);
  source::Database& database = *connections_.front().database;
  database.query("create table " + name_ + " (id integer primary key, price bigint not null)");
  try {
    for (int first = 0; first < rows; first += kRowsPerInsert) {
      std::string values;
      for (int row = first; row < std::min(rows, first + kRowsPerInsert); ++row) {
        values += (row == first ? "(" : ", (") + std::to_string(row) + ", 10)";
      }
      database.query("insert into " + name_ + " values " + values);
    }
  } catch (const source::Error&) {
    drop();
    throw;
  }
}

Table::~Table() { drop(); }

void Table::drop() {
  try {
    connections_.front().database->query("drop table " + name_);
  } catch (const source::Error& error) {
    warnings_ << "leasehold: the table " << name_ << " is left behind: " << error.what() << '\n';
  }
}

std::uint64_t Table::read(int row) {
  return ask("select price from " + name_ + " where id = $1", row);
}

std::uint64_t Table::write(int row) {
  if (engine_ == source::Engine::mysql) {
    // Its UPDATE returns nothing, but can leave a number with the session.
    return ask("update " + name_ + " set price = last_insert_id(price + 1) where id = $1", row,
               "select last_insert_id()");
  }
  return ask("update " + name_ + " set price = price + 1 where id = $1 returning price", row);
}

std::uint64_t Table::ask(const std::string& sql, int row, const std::string& sequel) {
  Connection& connection = connections_[next_connection_++ % connections_.size()];
  const std::scoped_lock lock{connection.in_use};
  source::Rows rows = connection.database->query(sql, {std::to_string(row)});
  if (!sequel.empty()) rows = connection.database->query(sequel);
  if (rows.empty()) throw source::Error("a row has vanished from " + name_);
  return price_in(rows.front().front());
}

std::uint64_t price_in(const std::optional<std::string>& value) {
  const auto price = parse_number<std::uint64_t>(value.value_or(""));
  if (!price) throw std::runtime_error("the drill read a value that it never wrote");
  return *price;
}

}  // namespace leasehold::drill
