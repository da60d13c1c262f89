#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "model/clock.h"
#include "model/key.h"
#include "store/record.h"

namespace leasehold::store {

// A database's current values, with those that have ended but have yet to be looked at.
struct DatabaseStats {
  std::uint64_t values = 0;
  std::uint64_t expiring = 0;
  std::uint64_t expiry_seconds = 0;  // The sum of their Instants.

  DatabaseStats& operator+=(const DatabaseStats& other) {
    values += other.values;
    expiring += other.expiring;
    expiry_seconds += other.expiry_seconds;
    return *this;
  }
};

// Counts a store's records by database, and knows which of them a flush has left behind.
class Databases {
 public:
  // Enters a record of that size (+1) or takes it out (-1). It must not change in between.
  void count(Record record, int sign, std::size_t bytes) {
    const auto step = static_cast<std::uint64_t>(sign);
    Tally& tally = tallies_[record.database()];
    if (tally.covers(record)) [[unlikely]] {
      flushed_ += step;
      flushed_bytes_ += step * bytes;
      return;
    }
    tally.records += step;
    tally.bytes += step * bytes;
    if (record.state() != State::current) return;
    tally.stats.values += step;
    if (const Instant expiry = record.earliest().expiry; expiry != kNever) {
      tally.stats.expiring += step;
      tally.stats.expiry_seconds += step * (expiry.time_since_epoch().count() / 1000);
    }
  }

  // All the database's records are flushed. Each has a lower sequence number than this.
  void flush(Database database, std::uint64_t sequence, Instant now) {
    flushed_ += tallies_[database].records;
    flushed_bytes_ += tallies_[database].bytes;
    tallies_[database] = {.flush_sequence = sequence, .flushed_at = now};
  }

  [[nodiscard]] bool is_flushed(Record record) const {
    return flushed_ != 0 && tallies_[record.database()].covers(record);
  }
  [[nodiscard]] std::size_t flushed_records() const { return flushed_; }
  [[nodiscard]] std::size_t flushed_bytes() const { return flushed_bytes_; }
  [[nodiscard]] std::size_t records(Database database) const { return tallies_[database].records; }
  [[nodiscard]] const DatabaseStats& stats(Database database) const {
    return tallies_[database].stats;
  }

 private:
  struct Tally {
    // A stale copy has no sequence number, so it goes by its time.
    [[nodiscard]] bool covers(Record record) const {
      if (flush_sequence == 0) return false;
      const Attributes attributes = record.attributes();
      return attributes.state == State::stale ? attributes.stale_since <= flushed_at
                                              : attributes.sequence < flush_sequence;
    }

    std::uint64_t flush_sequence = 0;
    Instant flushed_at;
    std::uint64_t records = 0;  // In any state, but not flushed.
    std::uint64_t bytes = 0;
    DatabaseStats stats;
  };

  std::uint64_t flushed_ = 0;
  std::uint64_t flushed_bytes_ = 0;
  std::array<Tally, kDatabases> tallies_;
};

}  // namespace leasehold::store
