#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "coalescer.h"
#include "read_call.h"

namespace leasehold::client {

// Reads through the cache, and decides which callers share what. Thread-safe.
class Reader {
 public:
  // The arguments must outlive it.
  Reader(const Options& options, const Scheme& scheme, Fleet& fleet);

  [[nodiscard]] Result get(std::string_view key, const Loader& loader, const ReadOptions& options);
  [[nodiscard]] std::vector<Result> get_many(std::span<const std::string> keys,
                                             const BatchLoader& loader, const ReadOptions& options);

 private:
  void resolve_together(ReadCall& call);
  void fall_back_together(ReadCall& call, Instant deadline);

  ReadContext context_;
  Coalescer misses_;
  Coalescer fallbacks_;
};

}  // namespace leasehold::client
