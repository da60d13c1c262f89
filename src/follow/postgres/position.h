#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::follow::postgres {

// A position in PostgreSQL's write-ahead log.
using Lsn = std::uint64_t;

// As in `16/B374D848`. Parsing throws source::Error.
[[nodiscard]] Lsn parse_lsn(std::string_view text);
[[nodiscard]] std::string format_lsn(Lsn position);

// Which transactions had ended when a statement began.
class Snapshot {
 public:
  // From pg_current_snapshot(): `xmin:xmax:running,running`. Throws source::Error.
  explicit Snapshot(std::string_view text);

  // Takes the 32 bits that the stream gives, and the epoch that puts them nearest this snapshot.
  [[nodiscard]] bool sees(std::uint32_t xid) const;

  [[nodiscard]] bool sees_all_before(std::uint64_t xid) const { return oldest_running_ >= xid; }

 private:
  std::uint64_t oldest_running_ = 0;
  std::uint64_t first_unseen_ = 0;  // Transactions from here on may run without being listed.
  std::vector<std::uint64_t> running_;
};

// Throws source::Error unless all of `text` is a number.
[[nodiscard]] std::uint64_t parse_reported(std::string_view text, int base = 10);

}  // namespace leasehold::follow::postgres
