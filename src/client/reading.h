#pragma once

#include <exception>
#include <optional>
#include <string_view>
#include <vector>

#include "fleet.h"
#include "invalidator.h"
#include "running_loads.h"
#include "scheme.h"
#include "slots.h"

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

// Paces a caller whom the server will not make wait.
class Poller {
 public:
  void sleep(Instant deadline);

 private:
  Milliseconds pause_{1};
};

// One caller's read of some distinct keys, step by step. It never waits while it holds a lease,
// and releases any that it holds when it is destroyed.
class Reading {
 public:
  struct Want {
    std::string_view key;
    Server* server = nullptr;
    Lookup lookup;           // The latest answer. Its lease is removed once spent.
    bool waited = false;     // Another caller was loading it.
    bool abandoned = false;  // The cache will not help.
    std::optional<Result> result;

    [[nodiscard]] bool is_open() const { return !result && !abandoned; }
  };

  // The arguments must outlive it.
  Reading(ReadContext& context, Keys keys, const BatchLoader& loader, const ReadOptions& options);
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;
  ~Reading();

  [[nodiscard]] std::vector<Want>& wants() { return wants_; }
  [[nodiscard]] Instant deadline() const { return deadline_; }

  // Looks up the open keys without waiting.
  void ask() { ask(open_wants()); }

  // Loads what was leased and waits for the rest, until no key is open or the deadline has passed.
  void resolve();

  // Gives every key that has no result one from the source, filling nothing.
  void fall_back(Instant deadline);

 private:
  using Wants = std::vector<Want*>;

  [[nodiscard]] Wants open_wants();
  void ask(const Wants& wants);
  bool park(Want& want);
  void take(Want& want, Lookup lookup);

  void load_leased();
  [[nodiscard]] std::vector<Loaded> load(const Wants& wants);
  void fill(Server& server, const Wants& wants, std::span<const Fill> fills);
  void release(Want& want);

  // Whether every key could be given a cached value in place of a failed load.
  [[nodiscard]] bool substitute(const Wants& wants);
  void report(const Error& error) const;

  ReadContext& context_;
  const BatchLoader& loader_;
  const ReadOptions& options_;
  const Instant deadline_;
  std::vector<Want> wants_;
};

}  // namespace leasehold::client
