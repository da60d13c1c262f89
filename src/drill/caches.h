#pragma once

#include <optional>
#include <ostream>
#include <string>

#include "drill/drill.h"
#include "drill/interruption.h"
#include "drill/local_server.h"

namespace leasehold::drill {

// Where one strategy runs: its servers, and a key prefix that no other strategy or run shares.
struct CacheTarget {
  client::Options options;
  std::string prefix;

  [[nodiscard]] std::string key(int row) const { return prefix + std::to_string(row); }
};

// The servers of one drill: those that the user named, or else its own. With this object its own
// servers end, and its keys leave the user's; a failure to remove them is told to `warnings`.
class Caches {
 public:
  Caches(const Settings& settings, std::string prefix, const Interruption& interruption,
         std::ostream& warnings);
  Caches(const Caches&) = delete;
  Caches& operator=(const Caches&) = delete;
  ~Caches();

  // Why the strategy cannot run here, if it cannot.
  [[nodiscard]] std::optional<std::string> obstacle(client::Strategy strategy) const;

  [[nodiscard]] CacheTarget target(client::Strategy strategy, const std::string& experiment) const;

  [[nodiscard]] const std::string& description() const { return description_; }

 private:
  void prepare_cache(const Interruption& interruption);
  void prepare_redis(const Interruption& interruption);
  void clear_cache() const;
  void clear_redis() const;

  const Settings& settings_;
  std::string prefix_;
  std::ostream& warnings_;
  std::optional<LocalServer> own_cache_;
  std::optional<LocalServer> own_redis_;
  client::Options cache_;
  client::Options redis_;
  std::optional<std::string> without_leases_;
  std::optional<std::string> without_meta_;
  std::optional<std::string> without_redis_;
  std::string description_;
};

inline constexpr const char* kHerdExperiment = "herd";

}  // namespace leasehold::drill
