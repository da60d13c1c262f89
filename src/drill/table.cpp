#include "drill/table.h"

#include "base/parse.h"

namespace leasehold::drill {
namespace {

constexpr std::size_t kPostgresConnections = 8;

}  // namespace

Table::Table(const std::string& url, std::string name, int rows, std::ostream& warnings)
    : name_(std::move(name)), warnings_(warnings) {
  const bool sqlite = source::engine_of(url) == source::Engine::sqlite;
  connections_ = std::vector<Connection>(sqlite ? 1 : kPostgresConnections);
  // Waiting for the disk would hold up readers behind a write. SQLite's own switch for that puts
  // the whole file at risk, while PostgreSQL's risks only the drill's last commits.
  const source::Options options{.access = source::Access::read_write,
                                .settings = {{"synchronous_commit", "off"}}};
  for (Connection& connection : connections_) connection.database = source::open(url, options);
  source::Database& database = *connections_.front().database;
  database.query("create table " + name_ + " (id integer primary key, price bigint not null)");
  try {
    database.query(
        "with recursive ids(id) as (select 0 union all select id + 1 from ids where id + 1 < " +
        std::to_string(rows) + ") insert into " + name_ + " select id, 10 from ids");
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
  return ask("update " + name_ + " set price = price + 1 where id = $1 returning price", row);
}

std::uint64_t Table::ask(const std::string& sql, int row) {
  Connection& connection = connections_[next_connection_++ % connections_.size()];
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
