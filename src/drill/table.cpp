#include "drill/table.h"

#include "model/parse.h"

namespace leasehold::drill {
namespace {

constexpr std::size_t kPostgresConnections = 8;

}  // namespace

Table::Table(const std::string& url, std::string name, int rows, std::ostream& warnings)
    : name_(std::move(name)), warnings_(warnings) {
  const bool sqlite = source::engine_of(url) == source::Engine::sqlite;
  connections_ = std::vector<Connection>(sqlite ? 1 : kPostgresConnections);
  for (Connection& connection : connections_) {
    connection.database = source::open(url, {.access = source::Access::read_write});
    // Waiting for the disk would hold up readers behind a write. SQLite's own switch for that puts
    // the whole file at risk, while PostgreSQL's risks only this session's last commits.
    if (!sqlite) connection.database->query("set synchronous_commit = off");
  }
  source::Database& database = *connections_.front().database;
  database.query("begin");
  database.query("create table " + name_ + " (id integer primary key, price bigint not null)");
  for (int row = 0; row < rows; ++row) {
    database.query("insert into " + name_ + " values ($1, 10)", {std::to_string(row)});
  }
  database.query("commit");
}

Table::~Table() {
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
  return ask("update " + name_ + " set price = price + 1 where id = $1 returning price", row);
}

std::uint64_t Table::ask(const std::string& sql, int row) {
  Connection& connection = connections_[turn_++ % connections_.size()];
  const std::scoped_lock lock{connection.in_use};
  const source::Rows rows = connection.database->query(sql, {std::to_string(row)});
  if (rows.empty()) throw source::Error("a row has vanished from " + name_);
  return price_in(rows.front().front());
}

std::uint64_t price_in(const std::optional<std::string>& value) {
  const auto price = parse_number<std::uint64_t>(value.value_or(""));
  if (!price) throw std::runtime_error("the drill read a value that it never wrote");
  return *price;
}

}  // namespace leasehold::drill
