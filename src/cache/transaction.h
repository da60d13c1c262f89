#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cache/cache.h"
#include "cache/shard_locks.h"

namespace leasehold::cache {

// A key that a transaction will use, and how much memory that may take. A key that is written
// twice is declared twice, in the order of the writes.
struct Declaration {
  enum class Use : std::uint8_t {
    read,    // Nothing is stored: a read that changes no expiry, or a Remove that leaves Gone.
    write,   // A value of up to `bytes` is stored.
    update,  // The value that is there grows by up to `bytes`, or changes its expiry or state.
  };

  Key key;
  Use use = Use::read;
  std::size_t bytes = 0;
};

// Requests on several keys that no other caller's request comes between.
//
// It holds the locks of the keys' shards, and all the memory that their writes can take. So none of
// its writes is refused for memory or evicts another's item, and no request waits. Keep it short,
// and meanwhile call nothing else on the cache. The large values that it reads are lent without
// waiting for the budget for transfers, so the caller must bound them.
class Transaction {
 public:
  Transaction(Cache& cache, Caller& caller, std::span<const Declaration> declarations,
              Context& context);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  // False if there was no room for the writes. Then nothing is locked, and nothing may be executed.
  // The keys are untouched: to drop their old values, follow with a FailedWrite for each.
  [[nodiscard]] bool began() const { return locks_.has_value(); }

  // Any request but RemovePrefix, as its key was declared. Use the value in one answer before the
  // next request.
  template <class Request>
  [[nodiscard]] typename Request::Answer execute(const Key& key, const Request& request) {
    Call call = call_on(key);
    const std::size_t held_before = call.store().segments();
    auto answer = perform(call, request);
    note_growth(held_before, call.store().segments());
    displace_misses();
    return answer;
  }

 private:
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

  [[nodiscard]] std::size_t segments_needed(std::span<const Declaration> by_key) const;
  [[nodiscard]] bool is_locked(const Shard& shard) const;
  [[nodiscard]] Call call_on(const Key& key) const;
  [[nodiscard]] Staging reserved_staging() const;
  void note_growth(std::size_t segments_before, std::size_t segments_after);
  void displace_misses();

  Cache& cache_;
  Caller& caller_;
  Context& context_;
  std::vector<Shard*> shards_;  // Ascending.
  store::Reservation reservation_;
  std::optional<ShardLocks<Shard*>> locks_;
};

}  // namespace leasehold::cache
