// Making room before a write, outside its shard's lock.

#include <algorithm>
#include <bitset>

#include "cache/all_shards.h"
#include "cache/cache.h"

namespace leasehold::cache {

// The shards' queues are evicted from as if they were one pair.
void Cache::make_room(std::size_t segments, Context& context) {
  const auto wanted = static_cast<std::ptrdiff_t>(segments + store::Store::kPutSegments);
  std::bitset<kMostShards> exhausted;
  for (std::ptrdiff_t steps = 64 * wanted; steps > 0 && arena_.available() < wanted; --steps) {
    std::optional<std::size_t> victim;
    float highest = 0;
    for (std::size_t index = 0; index < shards_.size(); ++index) {
      if (exhausted[index]) continue;
      const float priority = shards_[index]->shelf.store().eviction_priority(context.now.at);
      if (!victim || priority > highest) std::tie(victim, highest) = std::pair{index, priority};
    }
    if (!victim) return;
    Shard& shard = *shards_[*victim];
    const auto lock = shard.enter(context);
    exhausted[*victim] = !shard.shelf.store().make_room(shard.now.at);
    if (exhausted[*victim]) ++steps;
  }
}

bool Cache::grow(store::Draft& draft, std::size_t segments, Context& context) {
  constexpr int kAttempts = 4;  // Other threads may take the room that this one made.
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    make_room(segments, context);
    if (draft.grow(segments)) return true;
  }
  return false;
}

std::optional<Value> Cache::stage(const Value& front, const Value& back, Staging& staging,
                                  Context& context) {
  const std::size_t size = front.size() + back.size();
  if (size <= store::kMaxTailBytes) {
    make_room(0, context);
    return Value{nullptr, staging.bytes.append(front.tail).append(back.tail)};
  }
  store::Draft& draft = staging.draft.emplace(arena_, size);
  if (!grow(draft, draft.segments_missing(), context)) return std::nullopt;
  for (const Value* part : {&front, &back}) {
    if (part->shared) {
      for (const std::string_view piece : part->shared->pieces) draft.write(piece);
    }
    draft.write(part->tail);
  }
  return draft.value();
}

std::unique_ptr<Upload> Cache::begin_upload(std::size_t value_bytes, std::size_t trailer_bytes) {
  return std::make_unique<Upload>(arena_, value_bytes, trailer_bytes);
}

// It grows only a step ahead of the bytes, so a sender that stops has evicted little.
Result Cache::grow(Caller& caller, Upload& upload, Context& context) {
  constexpr std::size_t kStepSegments = 16;
  store::Draft& draft = upload.draft;
  const std::size_t missing = draft.segments_missing();
  const std::size_t step = missing < 2 * kStepSegments ? missing : kStepSegments;
  if (!upload.rest_ && (step == missing || caller.ticket_.place ||
                        !transfers_.borrow_part(step * store::kSegmentBytes, upload.so_far_))) {
    upload.rest_ = transfers_.borrow(missing * store::kSegmentBytes, caller.ticket_, context);
    if (!upload.rest_) {
      return {.status = Status::deferred,
              .resume_at = context.now.at + caller.ticket_.retry_after()};
    }
  }
  return {.status = grow(draft, step, context) ? Status::ok : Status::out_of_memory};
}

bool Cache::set_memory_limit(std::size_t bytes) {
  const std::size_t least =
      plan_.set_aside + std::max(2 * options_.max_item_bytes, shards_.size() << 18);
  if (bytes < std::min(least, options_.memory_bytes) || bytes > address_space_) return false;
  limit_bytes_ = bytes;
  arena_.set_limit(bytes - plan_.set_aside);
  const MemoryPlan plan{bytes, options_.evict};
  transfers_.set_limit(plan.transfers);
  if (options_.evict) {  // Otherwise these are among the reserves, which stay as they began.
    const AllShards locks{shards_};
    older_misses_.set_ceiling(plan.older_misses());
    prefixes_.share.set_ceiling(plan.prefix_records());
    for (const auto& shard : shards_) {
      shard->record_share.set_ceiling(plan.key_records() / shards_.size());
    }
  }
  return true;
}

}  // namespace leasehold::cache
