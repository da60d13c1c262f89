#include "leasehold/probe.h"

#include <algorithm>
#include <stdexcept>
#include <thread>
#include <tuple>

#include "client/probing/findings.h"
#include "client/probing/sampling.h"

namespace leasehold::client {
namespace {

class ProbeRun {
  using Steady = std::chrono::steady_clock;
  static constexpr Milliseconds kPollInterval{10};
  static constexpr Milliseconds kDrawEvery{100};
  static constexpr double kLowestRate = 0.001;

  struct Target {
    Client server;
    Findings findings;

    [[nodiscard]] const std::string& address() const { return server.servers().front(); }
  };
  struct Listed {
    std::string key;
    std::size_t target;

    auto operator<=>(const Listed&) const = default;
  };

 public:
  ProbeRun(std::span<Client> caches, const Compare& compare, const ProbeOptions& options)
      : compare_(compare), options_(options), prefixes_(outermost_prefixes(options.prefixes)) {
    if (caches.empty()) throw std::invalid_argument("a probe needs a cache");
    for (const Client& cache : caches) {
      for (Client& server : cache.each_server()) {
        targets_.push_back({std::move(server), Findings{options.rechecks}});
      }
    }
    if (options.rate >= kLowestRate) {
      interval_ = std::chrono::ceil<Steady::duration>(Seconds{1} / options.rate);
    } else if (options.rate != 0) {
      throw std::invalid_argument("a probe's rate must be at least 0.001, or 0 for no limit");
    }
  }

  ProbeReport run(const std::stop_token& stop) {
    if (options_.all) list_every_key();
    while (!stop.stop_requested() && !finished()) {
      const Steady::time_point now = Steady::now();
      if (now >= next_progress_) {
        if (options_.on_progress) options_.on_progress(report());
        next_progress_ = now + Seconds{1};
      }
      if (now < next_look_) {
        std::this_thread::sleep_until(std::min(next_look_, now + kPollInterval));
      } else if (look_once(now)) {
        next_look_ = std::max(next_look_, now - kPollInterval) + interval_;
      } else {
        std::this_thread::sleep_for(kPollInterval);
      }
    }
    ProbeReport last = report();
    last.finished = finished();
    return last;
  }

 private:
  [[nodiscard]] ProbeReport report() const {
    ProbeReport total;
    for (const Target& each : targets_) add_report(total, each.findings.report(), each.address());
    return total;
  }

  [[nodiscard]] bool wants_samples() const {
    if (options_.all) return !keys_.empty();
    return !options_.duration || Steady::now() - began_ < *options_.duration;
  }

  [[nodiscard]] bool finished() const {
    const auto is_decided = [](const Target& each) { return !each.findings.next_recheck(); };
    return !wants_samples() && std::ranges::all_of(targets_, is_decided);
  }

  // Returns whether there was anything to look at.
  bool look_once(Steady::time_point now) {
    if (recheck_earliest(now)) return true;
    // Keys already proven stale get at most a tenth of the looks.
    if (!options_.all && now >= next_update_) {
      next_update_ = now + std::max<Steady::duration>(10 * interval_, kDrawEvery);
      if (update_lingering()) return true;
    }
    if (!wants_samples()) return false;
    if (keys_.empty() && now >= next_draw_) draw(now);
    if (keys_.empty()) return false;
    Target& target = targets_[keys_.back().target];
    if (target.findings.full()) return false;
    target.findings.sample(keys_.back().key, look_at(target, keys_.back().key));
    keys_.pop_back();
    return true;
  }

  bool recheck_earliest(Steady::time_point now) {
    Target* due = nullptr;
    std::string key;
    for (Target& target : targets_) {
      if (const auto next = target.findings.next_recheck(); next && next->first <= now) {
        due = &target;
        std::tie(now, key) = *next;
      }
    }
    if (due) recheck(*due, key);
    return due != nullptr;
  }

  bool update_lingering() {
    for (std::size_t tried = 0; tried < targets_.size(); ++tried) {
      Target& target = targets_[updates_++ % targets_.size()];
      if (const auto key = target.findings.next_lingering()) {
        target.findings.update(*key, look_at(target, *key));
        return true;
      }
    }
    return false;
  }

  void recheck(Target& target, const std::string& key) {
    std::optional<StaleKey> stale = target.findings.recheck(key, look_at(target, key));
    if (!stale) return;
    stale->server = target.address();
    if (options_.repair) {
      target.server.invalidate(key);
      target.findings.repaired(key);
      stale->repaired = stale->gone = true;
    }
    if (options_.on_stale) options_.on_stale(*stale);
  }

  Findings::Look look_at(Target& target, const std::string& key) {
    if (!target.server.accepts_key(key)) {
      return {!options_.concerns || options_.concerns(key) ? Verdict::unchecked : Verdict::unknown};
    }
    const std::optional<Entry> entry = target.server.peek(key);
    if (!entry) return {};
    const Verdict verdict = compare_(key, *entry);
    // The value stands in for the CAS of a server that keeps none.
    const std::uint64_t write = entry->cas ^ std::hash<decltype(entry->value)>{}(entry->value);
    return {verdict, write, Steady::now()};
  }

  void list_every_key() {
    for (std::size_t target = 0; target < targets_.size(); ++target) {
      const auto add = [&](const KeyInfo& info) { keys_.push_back({info.key, target}); };
      for (const std::string& prefix : prefixes_) targets_[target].server.list_keys(prefix, add);
    }
    // A listing may repeat keys.
    std::ranges::sort(keys_, std::greater{});
    keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
  }

  void draw(Steady::time_point now) {
    constexpr double kSmallestPool = 128;
    constexpr double kLargestPool = 4096;
    const double pool = options_.rate == 0
                            ? kLargestPool
                            : std::clamp(options_.rate / 2, kSmallestPool, kLargestPool);
    for (std::size_t target = 0; target < targets_.size(); ++target) {
      for (const std::string& prefix : prefixes_) {
        std::vector<KeyInfo> drawn =
            targets_[target].server.sample_keys(static_cast<std::size_t>(pool), prefix);
        for (std::string& key : favour_read_keys(std::move(drawn), random_)) {
          keys_.push_back({std::move(key), target});
        }
      }
    }
    std::ranges::shuffle(keys_, random_);
    next_draw_ = now + kDrawEvery;
  }

  const Compare& compare_;
  const ProbeOptions& options_;
  std::vector<std::string> prefixes_;
  std::vector<Target> targets_;
  std::size_t updates_ = 0;
  std::vector<Listed> keys_;  // Still to be checked, from the back.
  std::mt19937 random_{std::random_device{}()};
  Steady::duration interval_{};
  Steady::time_point began_ = Steady::now();
  Steady::time_point next_look_ = began_;
  Steady::time_point next_draw_ = began_;
  Steady::time_point next_update_ = began_;
  Steady::time_point next_progress_ = began_;
};

}  // namespace

ProbeReport probe(Client& cache, const Compare& compare, const ProbeOptions& options,
                  const std::stop_token& stop) {
  return probe({&cache, 1}, compare, options, stop);
}

ProbeReport probe(std::span<Client> caches, const Compare& compare, const ProbeOptions& options,
                  const std::stop_token& stop) {
  return ProbeRun(caches, compare, options).run(stop);
}

}  // namespace leasehold::client
