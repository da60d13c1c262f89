#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cache/operations.h"
#include "store/arena.h"
#include "store/draft.h"

namespace leasehold::cache {

// Puts one value in the form that the store takes: whole if it is small, and otherwise in segments
// of the cache's memory. The value lasts as long as this does.
class Staging {
 public:
  // Gives a draft all its segments. False if there is no room.
  using Grow = std::function<bool(store::Draft&)>;

  Staging(store::Arena& arena, Grow grow) : arena_(arena), grow_(std::move(grow)) {}

  [[nodiscard]] static bool is_needed(const Value& value) {
    return value.tail.size() > store::kMaxTailBytes;
  }
  // The two values, one after the other. Nothing if there is no room.
  [[nodiscard]] std::optional<Value> stage(const Value& front, const Value& back = {});
  [[nodiscard]] Joined join(const Original& original, const Extend& request);

 private:
  [[nodiscard]] Joined patch(const Original& original, const Extend& request);

  store::Arena& arena_;
  Grow grow_;
  std::string bytes_;
  std::optional<store::Draft> draft_;
};

}  // namespace leasehold::cache
