// Making room before a write, outside its shard's lock.

#include <algorithm>
#include <bitset>
#include <tuple>

#include "cache/cache.h"
#include "cache/shard_locks.h"

namespace leasehold::cache {
namespace {

// Choosing a victim reads a cache line of each shard, so it chooses among no more than this.
constexpr std::size_t kMostCandidates = 64;

}  // namespace

void Cache::evict(std::ptrdiff_t wanted, Context& context) {
  const std::size_t size = std::min(shards_.size(), kMostCandidates);
  const std::size_t groups = shards_.size() / size;
  // A pseudo-random group, from the number of segments ever taken.
  const std::size_t first =
      groups > 1 ? std::uint64_t{arena_.clock()} * 0x9e3779b97f4a7c15 >> 48 : 0;
  for (std::size_t tried = 0; tried < groups; ++tried) {
    const std::size_t group = (first + tried) % groups;
    if (evict_from(std::span{shards_}.subspan(group * size, size), wanted, context)) return;
  }
}

// The shards' queues are evicted from as if they were one pair.
bool Cache::evict_from(Shards shards, std::ptrdiff_t wanted, Context& context) {
  std::bitset<kMostCandidates> exhausted;
  for (std::ptrdiff_t steps = 64 * wanted; steps > 0 && arena_.available() < wanted; --steps) {
    std::optional<std::size_t> victim;
    float highest = 0;
    for (std::size_t index = 0; index < shards.size(); ++index) {
      if (exhausted[index]) continue;
      const float priority = shards[index]->items.store().eviction_priority(context.now.at);
      if (!victim || priority > highest) std::tie(victim, highest) = std::pair{index, priority};
    }
    if (!victim) return false;
    Shard& shard = *shards[*victim];
    const auto lock = shard.enter(context);
    exhausted[*victim] = !shard.items.store().make_room(shard.now.at);
    if (exhausted[*victim]) ++steps;
  }
  return true;
}

bool Cache::grow(store::Draft& draft, std::size_t segments, Context& context) {
  constexpr int kAttempts = 4;  // Other threads may take the room that this one made.
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    make_room(segments, context);
    if (draft.grow(segments)) return true;
  }
  return false;
}

Staging Cache::evicting_staging(Context& context) {
  return {arena_, [this, &context](store::Draft& draft) {
            return grow(draft, draft.segments_missing(), context);
          }};
}

std::unique_ptr<Upload> Cache::begin_upload(std::size_t value_bytes, std::size_t trailer_bytes) {
  return std::make_unique<Upload>(arena_, value_bytes, trailer_bytes);
}

// It grows only a step ahead of the bytes, so a sender that stops has evicted little.
std::variant<Done, NoMemory, Deferred> Cache::grow(Caller& caller, Upload& upload,
                                                   Context& context) {
  constexpr std::size_t kStepSegments = 16;
  store::Draft& draft = upload.draft;
  const std::size_t missing = draft.segments_missing();
  const std::size_t step = missing < 2 * kStepSegments ? missing : kStepSegments;
  if (!upload.rest_ && (step == missing || caller.ticket.place ||
                        !transfers_.borrow_part(step * store::kSegmentBytes, upload.so_far_))) {
    upload.rest_ = transfers_.borrow(missing * store::kSegmentBytes, caller.ticket, context);
    if (!upload.rest_) return Deferred{context.now.at + caller.ticket.retry_after()};
  }
  if (grow(draft, step, context)) return Done{};
  return NoMemory{};
}

std::variant<Done, NoMemory, Deferred> Cache::receive(Caller& caller, Upload& upload,
                                                      std::string_view& input,
                                                      const Upload::Read& read, Context& context) {
  constexpr std::size_t kMostRead = std::size_t{1} << 20;
  store::Draft& draft = upload.draft;
  for (std::size_t bytes_read = 0; !draft.complete();) {
    if (draft.room().empty()) {
      if (const auto grown = grow(caller, upload, context); !holds<Done>(grown)) return grown;
    }
    if (!input.empty()) {
      input.remove_prefix(draft.write(input));
      continue;
    }
    if (bytes_read >= kMostRead) break;
    const std::size_t bytes = read(draft.room());
    draft.advance(bytes);
    bytes_read += bytes;
    if (!draft.room().empty()) break;
  }
  return Done{};
}

bool Cache::set_memory_limit(std::size_t bytes) {
  const std::size_t least =
      plan_.set_aside + std::max(2 * options_.max_item_bytes, shards_.size() << 18);
  if (bytes < std::min(least, options_.memory_bytes) || bytes > address_space_) return false;
  limit_bytes_ = bytes;
  arena_.set_limit(bytes - plan_.set_aside);
  restart_forecast();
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
