#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "follow/postgres/ceiling.h"
#include "follow/postgres/primary.h"

namespace leasehold::follow::postgres {

// Writes the record before each acknowledgement that needs it. A database may refuse that, by being
// read-only or through an event trigger, and its WAL must not pile up then.
class RecordKeeper {
 public:
  // The references must outlive this. `stored` is what the publication holds.
  RecordKeeper(Primary& primary, const Log& log, Record& stored, std::uint64_t timeline)
      : primary_(primary), log_(log), stored_(stored), timeline_(timeline) {}

  // Returns whether `position` may be acknowledged. The last record of a process is exact.
  [[nodiscard]] bool keep(std::set<std::string> receipts, Lsn position, bool is_last);

  // Why the latest write failed, or nothing.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

 private:
  void write(const Record& record);

  Primary& primary_;
  const Log& log_;
  Record& stored_;
  std::uint64_t timeline_;
  Ceiling ceiling_;
  std::string refusal_;
  Steady::time_point next_try_{};
};

}  // namespace leasehold::follow::postgres
