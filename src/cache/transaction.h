#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cache/cache.h"
#include "cache/declaration.h"
#include "cache/shard_locks.h"

namespace leasehold::cache {

// What a transaction locks.
enum class Reach : std::uint8_t { declared_keys, whole_cache };

// Requests on several keys that no other caller's request comes between.
//
// It holds the locks of the keys' shards, and all the memory that their writes can take. So none of
// its writes is refused for memory or evicts another's item, and no request waits. Keep it short,
// and meanwhile call nothing else on the cache. The large values that it reads are lent without
// waiting for the budget for transfers, so the caller must bound them, and must not keep one past a
// write of its key.
class Transaction {
 public:
  Transaction(Cache& cache, Caller& caller, std::span<const Declaration> declarations,
              Context& context, Reach reach = Reach::declared_keys);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  // False if there was no room for the writes. Then nothing is locked, and nothing may be executed.
  // The keys are untouched: to drop their old values, follow with a FailedWrite for each.
  [[nodiscard]] bool began() const { return locks_.has_value(); }

  [[nodiscard]] const Cost& cost() const { return cost_; }

  // Any request, as its key was declared. Use the value in one answer before the next request.
  template <class Request>
  [[nodiscard]] typename Request::Answer execute(const Key& key, const Request& request) {
    Call call = call_on(key);
    const std::size_t held_before = call.store().segments();
    auto answer = perform(call, request);
    note_growth(held_before, call.store().segments());
    displace_misses();
    return answer;
  }

  // The rest need Reach::whole_cache.

  // Ask this first: it then takes any number of prefixes, beyond the reserve if it must.
  [[nodiscard]] bool has_room_for_prefix(const Key& prefix);
  RemovePrefix::Answer execute(const Key& prefix, const RemovePrefix& request);
  void flush(std::span<const Database> databases);
  [[nodiscard]] store::DatabaseStats database_stats(Database database) const;

 private:
  static constexpr std::size_t kMostShards = std::size_t{1} << kShardBits;

  template <class Request>
  typename Request::Answer perform(Call& call, const Request& request) {
    return run(call, request);
  }
  template <StoresValue Request>
  typename Request::Answer perform(Call& call, const Request& request) {
    Staging staging = reserved_staging();
    Request staged = request;
    if (Staging::is_needed(request.value)) staged.value = *staging.stage(request.value);
    return run(call, staged);
  }
  Extend::Answer perform(Call& call, const Extend& request);

  [[nodiscard]] bool is_locked(std::uint64_t hash) const {
    return began() && chosen_[cache_.shard_number(hash)];
  }
  void require_whole_cache() const;
  [[nodiscard]] Call call_on(const Key& key) const;
  [[nodiscard]] Staging reserved_staging() const;
  void note_growth(std::size_t segments_before, std::size_t segments_after);
  void set_room_reserved(bool reserved);
  void displace_misses();

  Cache& cache_;
  Caller& caller_;
  Context& context_;
  std::bitset<kMostShards> chosen_;
  std::vector<Shard*> shards_;  // Those, ascending.
  Cost cost_;
  std::ptrdiff_t segments_taken_ = 0;
  bool room_is_reserved_ = false;
  store::Reservation reservation_;
  std::optional<ShardLocks<Shard*>> locks_;
};

}  // namespace leasehold::cache
