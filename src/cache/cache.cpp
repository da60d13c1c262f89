#include "cache/cache.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "cache/all_shards.h"
#include "cache/operation.h"
#include "cache/shard.h"

namespace leasehold::cache {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;

std::size_t shard_count(const CacheOptions& options, std::size_t most) {
  const std::size_t wanted = options.threads == 1 ? 1 : std::size_t{options.threads} * 4;
  return std::bit_floor(
      std::clamp<std::size_t>(std::min(wanted, options.memory_bytes / (2 * kMiB)), 1, most));
}

Value value_of(const Command& command) {
  return command.staged != nullptr ? *command.staged : Value{nullptr, command.value};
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
      plan_(options.memory_bytes, options.evict),
      address_space_(std::max(2 * options.memory_bytes, 4096 * kMiB)),
      hasher_(options.seed),
      arena_(options.memory_bytes - plan_.set_aside, address_space_),
      age_ratio_(shard_count(options, kMostShards)),
      transfers_(plan_.transfers),
      older_misses_(options.evict ? &arena_ : nullptr, plan_.older_misses()),
      prefixes_(hasher_, options.evict ? &arena_ : nullptr, plan_),
      prefix_sweep_(prefixes_.watermarks),
      limit_bytes_(options.memory_bytes) {
  const std::size_t count = shard_count(options, kMostShards);
  const Shard::Parts parts{arena_,        age_ratio_, hasher_, prefixes_,    transfers_,
                           older_misses_, plan_,      count,   options.evict};
  for (std::size_t index = 0; index < count; ++index) {
    const lease::Sequence sequence{first_number(start, options.seed) + index, count};
    shards_.push_back(std::make_unique<Shard>(parts, sequence));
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
void Cache::prefetch(std::span<Key> keys) const {
  const auto store_of = [this](std::uint64_t hash) { return &shard_of(hash).shelf.store(); };
  std::array<const void*, kBatchSize> buckets;
  std::ranges::transform(keys, buckets.begin(),
                         [&](const Key& key) { return store_of(key.hash)->bucket_hint(key.hash); });
  for (const void* bucket : std::span(buckets).first(keys.size())) leasehold::prefetch(bucket);

  if (prefixes_.watermarks.any() && !keys.empty()) [[unlikely]] {
    const std::lock_guard lock{shard_of(keys.front().hash).mutex};
    std::uint32_t possible = prefixes_.watermarks.screen(keys);
    for (Key& key : keys) {
      if (possible % 2 == 0) key.screened_tick = prefixes_.watermarks.newest_tick();
      possible /= 2;
    }
  }

  std::array<const char*, kBatchSize> items;
  std::size_t found = 0;
  for (const Key& key : keys) {
    items[found] = store_of(key.hash)->item_hint(key.hash);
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
    if (command.vivify && !command.wait_ms) make_room(0, context);
    const auto lock = shard.enter(context);
    operation.get(may_park);
  } else {
    execute_other(operation, caller, command, key, context, result);
  }
  const bool hit = command.op == Op::get && result.status == Status::ok;
  if (!hit || caller.ticket_.place) finish(caller, result, context);
  return result;
}

void Cache::execute_other(Operation& operation, Caller& caller, const Command& command, Key key,
                          Context& context, Result& result) {
  Shard& shard = shard_of(key.hash);
  const auto locked = [&](auto step, const auto&... arguments) {
    const auto lock = shard.enter(context);
    (operation.*step)(arguments...);
  };
  if (command.failed) return locked(&Operation::fail, command.failure);
  switch (command.op) {
    case Op::set:
    case Op::add:
    case Op::replace: {
      if (command.value.size() <= store::kMaxTailBytes) {
        make_room(0, context);
        return locked(&Operation::save, value_of(command));
      }
      Staging staging;
      if (const std::optional<Value> value = stage(value_of(command), {}, staging, context)) {
        return locked(&Operation::save, *value);
      }
      return locked(&Operation::fail, Failure::no_memory);
    }
    case Op::append:
    case Op::prepend:
      if (!extend(operation, command, key, context)) {
        locked(&Operation::fail, Failure::no_memory);
      }
      return;
    case Op::increment:
    case Op::decrement:
      make_room(0, context);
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
      return invalidate_prefix(caller, command, context, result);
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
    const Value added = value_of(command);
    const bool after = command.op == Op::append;
    Staging staging;
    if (!item_fits(key.text.size(), old.size() + added.size(), options_.max_item_bytes)) {
      joined.status = Status::too_large;
    } else if (auto staged = stage(after ? old : added, after ? added : old, staging, context)) {
      joined.value = std::move(*staged);
    } else {
      joined.status = Status::out_of_memory;
    }
    const auto lock = shard.enter(context);
    if (operation.extend(joined)) return true;
  }
  return false;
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
  finish(caller, result, context);
  return result;
}

void Cache::finish(Caller& caller, const Result& result, Context& context) {
  if (caller.displaced_) displace(caller, *std::exchange(caller.displaced_, std::nullopt), context);
  if (result.status != Status::deferred) {
    withdraw(caller, context);
    if (options_.evict && arena_.available() < 0) make_room(0, context);  // Records have grown.
  }
}

void Cache::displace(const Caller& caller, const lease::Miss& miss, Context& context) {
  Shard& shard = shard_of(miss.hash);
  const auto lock = shard.enter(context);
  shard.guard.displace(miss, shard.turn(context, caller.id_));
}

bool Cache::misses_are_crowded() const { return older_misses_.half_full(); }

void Cache::give_way(Caller& caller, Context& context) {
  constexpr int kMostAtOnce = 256;
  for (int left = kMostAtOnce; left > 0; --left) {
    const auto miss = caller.misses_.take_older(context.now.at - std::chrono::minutes{1});
    if (!miss) return;
    displace(caller, *miss, context);
  }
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
  withdraw(caller, context);
  caller.misses_.drain([&](const lease::Miss& miss) {
    Shard& shard = shard_of(miss.hash);
    const auto lock = shard.enter(context);
    shard.guard.close(miss);
    shard.guard.settle(miss.hash, shard.turn(context));
  });
  for (const Caller::HeldLease& held : std::exchange(caller.leases_, {})) {
    Shard& shard = shard_of(held.hash);
    const auto lock = shard.enter(context);
    shard.leases.disconnect(held.hash, held.token, shard.turn(context, caller.id_));
  }
}

Instant Cache::maintain(Context& context) {
  constexpr Duration kBusyPause{1};
  constexpr Duration kIdlePause{100};
  const std::lock_guard maintaining{maintenance_mutex_};
  const Instant now = context.now.at;
  if (now >= sweep_at_) sweep_at_ = prefix_sweep_.step(shards_, context);
  if (now < maintain_at_) return std::min(sweep_at_, maintain_at_);

  bool more = false;
  bool prefix_records = false;
  for (const auto& shard : shards_) {
    const auto lock = shard->enter(context);
    more |= shard->maintain(context);
    prefix_records = !prefixes_.has_no_records();
  }
  if (prefix_records) {
    const AllShards locks{shards_, context};
    more |= prefixes_.sweep_records(shards_.front()->now.at);
  }
  older_misses_.trim();
  if (const std::ptrdiff_t before = arena_.available(); before < 0) {  // The limit was lowered.
    make_room(0, context);
    more = more || arena_.available() > before;
  }
  maintain_at_ = now + (more ? kBusyPause : kIdlePause);
  return std::min(sweep_at_, maintain_at_);
}

void Cache::set_policies(Policies policies) {
  const auto shared = std::make_shared<const Policies>(std::move(policies));
  for (const auto& shard : shards_) {
    const std::lock_guard lock{shard->mutex};
    shard->policies = shared;
    shard->shelf.store().set_policies(shared);
  }
}

std::shared_ptr<const Policies> Cache::policies() const {
  const std::lock_guard lock{shards_.front()->mutex};
  return shards_.front()->policies;
}

}  // namespace leasehold::cache
