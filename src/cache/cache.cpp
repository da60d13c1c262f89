#include "cache/cache.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "cache/operation.h"
#include "cache/shard.h"

namespace leasehold::cache {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;

std::size_t shard_count(const CacheOptions& options) {
  const std::size_t wanted = options.threads == 1 ? 1 : std::size_t{options.threads} * 4;
  return std::bit_floor(
      std::clamp<std::size_t>(std::min(wanted, options.memory_bytes / (2 * kMiB)), 1, 64));
}

std::size_t lease_budget(std::size_t limit_bytes) {
  return std::min(limit_bytes / 16, 4 * kMiB + limit_bytes / 128);
}

std::size_t address_space(std::size_t limit_bytes) {
  return std::max(2 * limit_bytes, 4096 * kMiB);
}

// A million numbers for each millisecond of wall time: more than a run can use, so the next run
// starts above them all. The seed keeps two runs apart even if the clock was set back.
std::uint64_t first_number(Moment start, std::uint64_t seed) {
  constexpr std::uint64_t kPerMillisecond = 1'000'000;
  return (start.unix_time.count() + 1) * kPerMillisecond + seed % kPerMillisecond;
}

}  // namespace

Cache::Cache(const CacheOptions& options, Policies policies, Moment start)
    : options_(options),
      lease_budget_bytes_(lease_budget(options.memory_bytes)),
      arena_(options.memory_bytes - lease_budget_bytes_, address_space(options.memory_bytes)),
      hasher_(options.seed),
      limit_bytes_(options.memory_bytes) {
  const std::size_t count = shard_count(options);
  for (std::size_t index = 0; index < count; ++index) {
    const lease::Sequence sequence{first_number(start, options.seed) + index, count};
    shards_.push_back(std::make_unique<Shard>(arena_, hasher_, options.evict, sequence,
                                              lease_budget_bytes_ / count));
    shards_.back()->now = start;
  }
  set_policies(std::move(policies));
}

Cache::~Cache() = default;

Shard& Cache::shard_of(std::uint64_t hash) const {
  return *shards_[(hash >> 56) & (shards_.size() - 1)];
}

Key Cache::key(std::string_view text) const { return hasher_(text); }

// A prefetch that misses the TLB holds up the core, so page walks overlap only in a tight loop.
void Cache::prefetch(std::span<const std::uint64_t> hashes) const {
  const auto store_of = [this](std::uint64_t hash) { return &shard_of(hash).shelf.store(); };
  std::array<const void*, kBatchSize> buckets;
  std::ranges::transform(hashes, buckets.begin(),
                         [&](std::uint64_t hash) { return store_of(hash)->bucket_hint(hash); });
  for (const void* bucket : std::span(buckets).first(hashes.size())) store::prefetch(bucket);

  std::array<const char*, kBatchSize> items;
  std::size_t found = 0;
  for (const std::uint64_t hash : hashes) {
    items[found] = store_of(hash)->item_hint(hash);
    found += items[found] != nullptr ? 1 : 0;
  }
  for (const char* item : std::span(items).first(found)) store::Index::warm(item);
}

Result Cache::execute(Caller& caller, const Command& command, Key key, bool may_park,
                      Context& context) {
  if (context.scratch.empty()) context.scratch.resize(arena_.segment_bytes());
  Shard& shard = shard_of(key.hash);
  Result result;
  Operation operation{shard, caller, command, key, context, result};
  if (command.op == Op::get) [[likely]] {
    if (command.vivify && !command.wait_ms) make_room(0, shard, context);
    const auto lock = shard.enter(context);
    operation.get(may_park);
  } else {
    execute_other(operation, caller, command, key, context, result);
  }
  close_displaced(caller, context);
  return result;
}

void Cache::execute_other(Operation& operation, const Caller& caller, const Command& command,
                          Key key, Context& context, Result& result) {
  Shard& shard = shard_of(key.hash);
  const auto locked = [&](auto step, const auto&... arguments) {
    const auto lock = shard.enter(context);
    (operation.*step)(arguments...);
  };
  if (command.failed) return locked(&Operation::fail, Status::too_large);
  switch (command.op) {
    case Op::set:
    case Op::add:
    case Op::replace:
      if (const std::optional<Value> value = stage(command.value, shard, context)) {
        return locked(&Operation::save, *value);
      }
      return locked(&Operation::fail, Status::out_of_memory);
    case Op::append:
    case Op::prepend:
      if (!extend(operation, command, key, context)) {
        locked(&Operation::fail, Status::out_of_memory);
      }
      return;
    case Op::increment:
    case Op::decrement:
      make_room(0, shard, context);
      return locked(&Operation::count_up_or_down);
    case Op::get:
      return locked(&Operation::get, false);
    case Op::peek:
      return locked(&Operation::peek);
    case Op::touch:
      return locked(&Operation::touch);
    case Op::remove:
      return locked(&Operation::remove);
    case Op::release:
      return locked(&Operation::release);
    case Op::remove_prefix:
      invalidate_prefix(caller, command, context);
      result.status = Status::ok;
      return;
  }
}

// The old value may be a megabyte, so it is copied outside the lock, and the copy is used only if
// the item is still the same. False if other writes kept getting in between.
bool Cache::extend(Operation& operation, const Command& command, Key key, Context& context) {
  constexpr int kAttempts = 64;
  Shard& shard = shard_of(key.hash);
  const std::lock_guard one_at_a_time{shard.append_mutex};
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Joined joined;
    Value old;
    {
      const auto lock = shard.enter(context);
      joined.base_sequence = operation.read_for_extending(old);
    }
    std::string bytes;
    if (!item_fits(key.text.size(), old.size() + command.value.size(), options_.max_item_bytes)) {
      joined.status = Status::too_large;
    } else {
      bytes = std::exchange(old, {}).to_string();
      bytes.insert(command.op == Op::append ? bytes.size() : 0, command.value);
      if (std::optional<Value> staged = stage(bytes, shard, context)) {
        joined.value = std::move(*staged);
      } else {
        joined.status = Status::out_of_memory;
      }
    }
    const auto lock = shard.enter(context);
    if (operation.extend(joined)) return true;
  }
  return false;
}

std::optional<Value> Cache::stage(std::string_view bytes, Shard& own, Context& context) {
  constexpr int kAttempts = 4;  // Other threads may take the room that this one made.
  const std::size_t segments = arena_.segments_for(bytes.size());
  if (segments == 0) {
    make_room(0, own, context);
    return Value{nullptr, bytes};
  }
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    make_room(segments, own, context);
    if (std::optional<Value> staged = arena_.stage(bytes)) return staged;
  }
  return std::nullopt;
}

// Takes from the fatter of the writer's shard and one in turn, which keeps the shards even.
void Cache::make_room(std::size_t segments, Shard& own, Context& context) {
  const auto wanted = static_cast<std::ptrdiff_t>(segments + store::Store::kPutSegments);
  std::size_t steps_left = 64 * (segments + store::Store::kPutSegments);
  for (std::size_t idle = 0; arena_.available() < wanted && idle <= shards_.size(); --steps_left) {
    if (steps_left == 0) return;
    Shard& other = *shards_[context.next_victim++ % shards_.size()];
    const bool own_is_fatter = own.shelf.store().segments() > other.shelf.store().segments();
    Shard& victim = own_is_fatter && idle == 0 ? own : other;
    const auto lock = victim.enter(context);
    idle = victim.shelf.store().make_room(victim.now.at) ? 0 : idle + 1;
  }
}

Result Cache::resume(Caller& caller, const Command& command, bool may_park, Context& context) {
  if (context.scratch.empty()) context.scratch.resize(arena_.segment_bytes());
  const Key parked_key = key(command.key);
  Shard& shard = shard_of(parked_key.hash);
  Result result;
  {
    const auto lock = shard.enter(context);
    Operation{shard, caller, command, parked_key, context, result}.resume(may_park);
  }
  close_displaced(caller, context);
  return result;
}

void Cache::close_displaced(Caller& caller, Context& context) {
  if (caller.displaced_) close(*std::exchange(caller.displaced_, std::nullopt), context);
}

void Cache::close(const lease::Miss& miss, Context& context) {
  Shard& shard = shard_of(miss.hash);
  const auto lock = shard.enter(context);
  shard.guard.close(miss);
  shard.guard.settle(miss.hash, shard.turn(context));
}

void Cache::disconnect(Caller& caller, Context& context) {
  if (caller.parked_) {
    const Key parked_key = key(caller.parked_->key);
    Shard& shard = shard_of(parked_key.hash);
    const Command none;
    Result unused;
    const auto lock = shard.enter(context);
    Operation{shard, caller, none, parked_key, context, unused}.abandon_parked_read();
    caller.parked_.reset();
  }
  caller.misses_.drain([&](const lease::Miss& miss) { close(miss, context); });
  for (const Caller::HeldLease& held : std::exchange(caller.leases_, {})) {
    Shard& shard = shard_of(held.hash);
    const auto lock = shard.enter(context);
    shard.leases.disconnect(held.hash, held.token, shard.turn(context, caller.id_));
  }
}

void Cache::invalidate_prefix(const Caller& caller, const Command& command, Context& context) {
  for (const auto& shard : shards_) {
    const auto lock = shard->enter(context);
    if (shard == shards_.front()) shard->ledger.count(Counter::prefix_invalidations);
    shard->invalidate_prefix(command, shard->turn(context, caller.id_, caller.address_));
  }
}

void Cache::flush(std::int32_t exptime, Context& context) {
  const Instant due = exptime == 0 ? context.now.at : context.now.expiry(exptime);
  for (const auto& shard : shards_) {
    const auto lock = shard->enter(context);
    if (shard == shards_.front()) shard->ledger.count(Counter::cmd_flush);
    shard->flush_at = due;
    if (due <= shard->now.at) shard->flush(shard->turn(context));
  }
}

Instant Cache::maintain(Context& context) {
  constexpr Duration kBusyPause{1};
  constexpr Duration kIdlePause{100};
  bool more = false;
  for (const auto& shard : shards_) {
    const auto lock = shard->enter(context);
    more = shard->maintain(context) || more;
  }
  if (const std::ptrdiff_t before = arena_.available(); before < 0) {  // The limit was lowered.
    make_room(0, *shards_.front(), context);
    more = more || arena_.available() > before;
  }
  return context.now.at + (more ? kBusyPause : kIdlePause);
}

void Cache::set_policies(Policies policies) {
  const auto shared = std::make_shared<const Policies>(std::move(policies));
  for (const auto& shard : shards_) {
    const std::lock_guard lock{shard->mutex};
    shard->policies = shared;
  }
}

std::shared_ptr<const Policies> Cache::policies() const {
  const std::lock_guard lock{shards_.front()->mutex};
  return shards_.front()->policies;
}

bool Cache::set_memory_limit(std::size_t bytes) {
  const std::size_t least =
      lease_budget_bytes_ + std::max(2 * options_.max_item_bytes, shards_.size() * kMiB / 4);
  if (bytes < std::min(least, options_.memory_bytes) ||
      bytes > address_space(options_.memory_bytes)) {
    return false;
  }
  limit_bytes_ = bytes;
  arena_.set_limit(bytes - lease_budget_bytes_);
  return true;
}

}  // namespace leasehold::cache
