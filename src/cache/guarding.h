#pragma once

#include <optional>

#include "cache/call.h"
#include "lease/guard.h"
#include "store/attributes.h"

// Where requests meet the guard. docs/migration.md has its rules.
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
// Takes on a miss that the guard opened for the caller while it was parked.
void adopt_miss(const Call& call, const lease::OpenMiss& miss);
// Undoes the spending of a miss that the guard has just let pass.
void reopen_miss(const Call& call, const SpentMiss& spent);
void note_refused_add(const Call& call);

// Whether the guard stops this write as a stale set. Counts and reports one either way.
[[nodiscard]] bool guard_stops(const Call& call, const SpentMiss& spent);
// Shortens the life of a value that may be a stale set.
void apply_guard_ttl(const Call& call, store::Attributes& attributes);

}  // namespace leasehold::cache
