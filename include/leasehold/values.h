#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace leasehold::client {

// What a loader is asked for.
struct Load {
  std::string_view key;
  std::uint64_t floor = 0;  // The lowest version that is current: read a source that has it.
  bool fallback = false;    // The cache gave no lease, so the floor is unknown.
};

// What a loader found.
struct Loaded {
  std::optional<std::string> value;      // Empty: no such row, which is cached too.
  std::optional<std::uint64_t> version;  // The row version or log position that was read.
};

// Any function of `const Load&` or of nothing, which returns Loaded, a string or an optional one.
class Loader {
 public:
  template <class Function>
    requires(!std::same_as<Function, Loader> &&
             (std::invocable<Function&, const Load&> || std::invocable<Function&>))
  Loader(Function function)
      : call_{[function = std::move(function)]([[maybe_unused]] const Load& load) mutable {
          if constexpr (std::invocable<Function&, const Load&>) {
            return wrap(function(load));
          } else {
            return wrap(function());
          }
        }} {}

  Loaded operator()(const Load& load) const { return call_(load); }

 private:
  template <class Found>
  static Loaded wrap(Found found) {
    if constexpr (std::same_as<Found, Loaded>) {
      return found;
    } else {
      return {std::optional<std::string>{std::move(found)}, std::nullopt};
    }
  }

  std::function<Loaded(const Load&)> call_;
};

// Returns one Loaded for each Load, in the same order.
using BatchLoader = std::function<std::vector<Loaded>(std::span<const Load>)>;

enum class Origin {
  hit,       // The cache had it.
  loaded,    // This caller's loader ran, and the result was offered to the cache.
  waited,    // Another caller loaded it.
  stale,     // It may be older than an acknowledged invalidation.
  fallback,  // From the source, without the cache: it was down, or the wait ran out.
};

// The enumerator's own spelling.
[[nodiscard]] std::string_view to_string(Origin origin);

struct Result {
  std::optional<std::string> value;  // Empty: no such row.
  Origin origin = Origin::hit;
};

// The right to fill one key, once.
struct Lease {
  std::string key;
  std::string token;  // Opaque.
  std::uint64_t floor = 0;
};

enum class Answer { hit, lease, wait, stale };

struct Lookup {
  Answer answer = Answer::wait;
  std::optional<std::string> value;  // Of a hit or a stale copy. Empty there: no such row.
  std::optional<Lease> lease;        // With Answer::lease; perhaps with a hit or a stale copy.
};

// "No such row" is stored as no bytes under these client flags. Values have none.
inline constexpr std::uint32_t kMissingRowFlags = 0x4C480001;

// A current value, as it is cached.
struct Entry {
  std::optional<std::string> value;  // Empty: no such row.
  std::uint32_t flags = 0;
  std::uint64_t cas = 0;  // Changes with every write. Zero over redis://.
};

// One line of a server's list of keys. Over redis:// only the key is known.
struct KeyInfo {
  std::string key;
  std::uint64_t cas = 0;
  std::chrono::sys_seconds last_access{};
  bool fetched = false;  // Read since it was written.
};

// What a server has missed.
struct Undelivered {
  std::string server;       // As in Options::servers.
  std::size_t kept = 0;     // Invalidations that will be replayed.
  bool overflowed = false;  // Others were lost: reads bypass it until Client::recovered.
};

struct ServerStats {
  std::string server;                                       // As in Options::servers.
  std::vector<std::pair<std::string, std::string>> values;  // In the server's order.
};

// Whether general statistics are leasehold-server's.
[[nodiscard]] inline bool is_leasehold(const ServerStats& stats) {
  return std::any_of(stats.values.begin(), stats.values.end(),
                     [](const auto& stat) { return stat.first == "leasehold_version"; });
}

}  // namespace leasehold::client
