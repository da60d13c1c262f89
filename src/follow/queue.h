#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>

#include "follow/feed.h"

namespace leasehold::follow {

// Invalidations that travel together.
struct Batch {
  Outdated outdated;
  Position first{};
  Steady::time_point since;   // When the first was queued.
  std::uint64_t version = 0;  // The highest.
};

// What one server has not acknowledged. Not thread-safe; performs no I/O.
class Queue {
 public:
  void add(Batch batch);

  // Replaces waiting keys by prefixes until at most `max_keys` remain.
  void limit(std::size_t max_keys);

  // Takes all that waits as the batch to send, or returns null. The batch does not change until
  // acknowledged() or failed().
  [[nodiscard]] const Batch* begin_sending();
  void acknowledged() { sending_.reset(); }
  void failed();

  // Stops holding back the feed with what is queued now, and what follows up to `latest`.
  void write_off(Position latest) { written_off_to_ = latest; }
  [[nodiscard]] bool is_written_off() const;

  [[nodiscard]] const Batch* oldest() const;
  [[nodiscard]] bool has_waiting() const { return waiting_.has_value(); }
  [[nodiscard]] std::size_t waiting_keys() const;  // By Outdated::weight.
  [[nodiscard]] std::set<std::size_t> rules() const;

 private:
  std::optional<Batch> sending_;
  std::optional<Batch> waiting_;
  Position written_off_to_{};
};

}  // namespace leasehold::follow
