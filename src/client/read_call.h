#pragma once

#include <exception>
#include <optional>
#include <string_view>
#include <vector>

#include "client/connections/fleet.h"
#include "client/connections/slots.h"
#include "client/strategies/scheme.h"
#include "invalidator.h"
#include "running_loads.h"

namespace leasehold::client {

// What all reads of a client share.
struct ReadContext {
  const Options& options;
  const Scheme& scheme;
  Fleet& fleet;
  Invalidator invalidator{options, scheme};
  Slots fallbacks{options.max_fallbacks};
  RunningLoads running;
};

// Spaces out the retries of a caller that cannot park on the server.
class Poller {
 public:
  void sleep(Instant deadline);

 private:
  Milliseconds pause_{1};
};

// One caller's read of some distinct keys, step by step. It never waits while it holds a lease,
// and releases any that it holds when it is destroyed.
class ReadCall {
 public:
  struct KeyRead {
    std::string_view key;
    Server* server = nullptr;
    Lookup lookup;           // The latest answer. Its lease is removed once spent.
    bool waited = false;     // Another caller was loading it.
    bool abandoned = false;  // The cache will not help.
    std::optional<Result> result;

    [[nodiscard]] bool is_open() const { return !result && !abandoned; }
  };

  // The arguments must outlive it.
  ReadCall(ReadContext& context, Keys keys, const BatchLoader& loader, const ReadOptions& options);
  ReadCall(const ReadCall&) = delete;
  ReadCall& operator=(const ReadCall&) = delete;
  ~ReadCall();

  [[nodiscard]] std::vector<KeyRead>& reads() { return reads_; }
  [[nodiscard]] Instant deadline() const { return deadline_; }

  // Looks up the open keys without waiting.
  void ask() { ask(open_reads()); }

  // Likewise for any number of keys, a part at a time. Each but the last is also loaded and filled.
  void begin_batch();

  // Loads what was leased and waits for the rest, until no key is open or the deadline has passed.
  void resolve();

  // Gives every key that has no result one from the source, filling nothing.
  void fall_back(Instant deadline);

 private:
  using KeyReads = std::vector<KeyRead*>;

  [[nodiscard]] KeyReads open_reads();
  void ask(const KeyReads& reads);
  bool park(KeyRead& read);
  void take(KeyRead& read, Lookup lookup);

  void load_leased();
  [[nodiscard]] std::vector<Loaded> load(const KeyReads& reads);
  void fill(Server& server, const KeyReads& reads, std::span<const Fill> fills);
  void release(KeyRead& read);

  // Whether every key could be given a cached value in place of a failed load.
  [[nodiscard]] bool substitute(const KeyReads& reads);
  void report(const Error& error) const;

  ReadContext& context_;
  const BatchLoader& loader_;
  const ReadOptions& options_;
  const Instant deadline_;
  std::vector<KeyRead> reads_;
};

}  // namespace leasehold::client
