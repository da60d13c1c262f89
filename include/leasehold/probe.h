#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "leasehold/client.h"

namespace leasehold::client {

enum class Verdict {
  same,
  different,
  unknown,    // The key is not one that this comparison understands.
  unchecked,  // It may be one, but could not be compared.
};

// Compares a cached entry with what the source holds now. Throw if the source cannot say.
using Compare = std::function<Verdict(std::string_view key, const Entry& cached)>;

struct StaleKey {
  std::string key;
  Milliseconds stale_for{};  // From its first mismatch to its latest: it may have begun earlier.
  bool repaired = false;     // The probe invalidated it.
  bool gone = false;         // The stale entry has since left the cache, or become right.
  std::string server;        // That holds it, as in Options::servers.
};

// Of `samples`, `inconsistent` differed from the source and still did `after` this long.
struct Consistency {
  Milliseconds after{};
  std::uint64_t samples = 0;
  std::uint64_t inconsistent = 0;
};

struct ProbeReport {
  std::uint64_t checked = 0;
  std::uint64_t skipped = 0;    // Verdict::unknown, and `unchecked` below.
  std::uint64_t undecided = 0;  // Mismatches whose rechecks are still to come.
  std::uint64_t stale_found = 0;
  std::uint64_t repaired = 0;
  std::vector<Consistency> consistency;  // At once, and at each time in ProbeOptions::rechecks.
  std::vector<StaleKey> stale;           // In the order of their keys, and at most 100,000.
  bool finished = false;                 // It ran to its end, and was not stopped.

  std::uint64_t seen = 0;       // Keys looked for: checked, skipped or vanished.
  std::uint64_t vanished = 0;   // Listed, but no longer cached when they were checked.
  std::uint64_t unchecked = 0;  // Verdict::unchecked, or too long to be read. They may be stale.
};

struct ProbeOptions {
  std::vector<std::string> prefixes{""};

  bool all = false;                      // Check every key once, instead of sampling.
  std::optional<Milliseconds> duration;  // Of sampling. Without one it goes on until stopped.
  double rate = 100;                     // Looks a second, rechecks included. Zero: no limit.

  // When to look again at a mismatch, in rising order. It is stale if it outlasts the last, which
  // must exceed the longest time between a commit and its invalidation.
  std::vector<Milliseconds> rechecks{Milliseconds{100}, Seconds{1}, Seconds{5}};
  bool repair = false;  // Invalidate stale keys.

  std::function<void(const StaleKey&)> on_stale;
  std::function<void(const ProbeReport&)> on_progress;  // About once a second.

  // Asked of a key that is too long to be read. If it says no, the key is not counted as unchecked.
  std::function<bool(std::string_view key)> concerns;
};

// Finds cached entries that differ from their source for longer than an invalidation may take.
// Each key is checked on the server that listed it, wherever `cache` would place it. Changes no
// key's recency and takes no lease. Runs on the caller's thread, and throws what the cache or a
// callback throws.
[[nodiscard]] ProbeReport probe(Client& cache, const Compare& compare, const ProbeOptions& options,
                                const std::stop_token& stop = {});

// The same for the servers of several clients, which may differ in strategy or login.
[[nodiscard]] ProbeReport probe(std::span<Client> caches, const Compare& compare,
                                const ProbeOptions& options, const std::stop_token& stop = {});

}  // namespace leasehold::client
