#pragma once

#include <cstdint>
#include <optional>

#include "cache/call.h"
#include "lease/guard.h"
#include "store/attributes.h"

// Where requests meet the guard. docs/guard.md has its rules.
namespace leasehold::cache {

// Closes the caller's open miss on the key, if it has one: any read or write of the key spends it.
// Only once the request has had its effect does the destructor let a parked reader take over.
class SpentMiss {
 public:
  explicit SpentMiss(const Call& call) : SpentMiss(call, call.caller.misses.take(call.key.hash)) {}
  SpentMiss(const Call& call, const std::optional<lease::OpenMiss>& miss) : call_(call) {
    if (miss) close(*miss);
  }
  ~SpentMiss() {
    if (closed_) serve_next();
  }
  SpentMiss(const SpentMiss&) = delete;
  SpentMiss& operator=(const SpentMiss&) = delete;

  explicit operator bool() const { return closed_.has_value(); }
  [[nodiscard]] const lease::OpenMiss& miss() const { return closed_->miss; }
  [[nodiscard]] const lease::MissOutcome& outcome() const { return closed_->outcome; }
  // Whether it was only the note that a refused add leaves.
  [[nodiscard]] bool was_refused_add() const {
    return closed_ && miss().kind == lease::OpenMiss::Kind::refused_add;
  }
  [[nodiscard]] bool was_miss() const { return closed_ && !was_refused_add(); }

 private:
  struct Closed {
    lease::OpenMiss miss;
    lease::MissOutcome outcome;
  };

  void close(const lease::OpenMiss& miss);
  void serve_next() const;

  const Call& call_;
  std::optional<Closed> closed_;
};

// Has the guard watch a plain miss, unless it is off for the key.
void open_miss(const Call& call, lease::OpenMiss::Kind kind);
// Takes on a miss that the guard has opened for the caller, as it does for one that is parked.
void adopt_miss(const Call& call, const lease::OpenMiss& miss);
// Undoes the spending of a miss that the guard has just let pass.
void reopen_miss(const Call& call, const SpentMiss& spent);
void note_refused_add(const Call& call);

// What the guard makes of a `set` or an `add`. The last three may be stale.
enum class Verdict : std::uint8_t {
  no_miss,  // Or none that is known exactly.
  fill,
  unproven,   // `pooled-strict` stores it.
  overtaken,  // Its own miss was: `exclusive` stops it, and `observe` reports it.
  presumed_overtaken,
};
// This changes nothing. Follow with note_write(), unless the write is not made.
[[nodiscard]] Verdict judge_write(const Call& call, const SpentMiss& spent);
[[nodiscard]] bool guard_stops(const Call& call, Verdict verdict);
// Counts and reports the verdict, and calls end_peers_miss().
void note_write(const Call& call, const SpentMiss& spent, Verdict verdict);
// For every `set` and `add`: it ends one of the misses that `pooled-strict` counts for its peer.
void end_peers_miss(const Call& call, bool stored);
// Shortens the life of a value that may be a stale set.
void apply_guard_ttl(const Call& call, store::Attributes& attributes);

}  // namespace leasehold::cache
