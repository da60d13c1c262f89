#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <ostream>
#include <string>
#include <vector>

#include "source/database.h"

namespace leasehold::drill {

// The drill's own table in the source: one number for each key, which only rises, so it is the
// row's version too. Dropped with this object; a failure to drop it is told to `warnings`.
// Thread-safe.
class Table {
 public:
  Table(const std::string& url, std::string name, int rows, std::ostream& warnings);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  ~Table();

  [[nodiscard]] std::uint64_t read(int row);

  // Commits the next number, and returns it.
  std::uint64_t write(int row);

 private:
  struct Connection {
    std::mutex in_use;
    std::unique_ptr<source::Database> database;
  };

  void drop();
  // With a `sequel`, the answer is that of this second statement, in the same session.
  std::uint64_t ask(const std::string& sql, int row, const std::string& sequel = {});

  source::Engine engine_;
  std::string name_;
  std::ostream& warnings_;
  std::vector<Connection> connections_;
  std::atomic<std::size_t> next_connection_{0};
};

// The number in a row, or in its cached copy. Throws if there is none.
[[nodiscard]] std::uint64_t price_in(const std::optional<std::string>& value);

}  // namespace leasehold::drill
