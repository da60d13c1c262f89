#include "leasehold/probe.h"

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "probe_findings.h"
#include "probe_sampling.h"

namespace leasehold::client {
namespace {

class ProbeRun {
  using Steady = std::chrono::steady_clock;
  static constexpr Milliseconds kNap{10};
  static constexpr Milliseconds kDrawEvery{100};
  static constexpr double kLowestRate = 0.001;

 public:
  ProbeRun(Client& cache, const Compare& compare, const ProbeOptions& options)
      : cache_(cache),
        compare_(compare),
        options_(options),
        prefixes_(outermost_prefixes(options.prefixes)),
        findings_(options.rechecks) {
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
        if (options_.on_progress) options_.on_progress(findings_.report());
        next_progress_ = now + Seconds{1};
      }
      if (now < next_look_) {
        std::this_thread::sleep_until(std::min(next_look_, now + kNap));
      } else if (look_once(now)) {
        next_look_ = std::max(next_look_, now - kNap) + interval_;
      } else {
        std::this_thread::sleep_for(kNap);
      }
    }
    ProbeReport report = findings_.report();
    report.finished = finished();
    return report;
  }

 private:
  [[nodiscard]] bool wants_samples() const {
    if (options_.all) return !keys_.empty();
    return !options_.duration || Steady::now() - began_ < *options_.duration;
  }

  [[nodiscard]] bool finished() const { return !wants_samples() && !findings_.next_recheck(); }

  // Returns whether there was anything to look at.
  bool look_once(Steady::time_point now) {
    if (const auto next = findings_.next_recheck(); next && next->first <= now) {
      recheck(next->second);
      return true;
    }
    // Keys already proven stale get at most a tenth of the looks.
    if (!options_.all && now >= next_update_) {
      next_update_ = now + std::max<Steady::duration>(10 * interval_, kDrawEvery);
      if (const auto key = findings_.next_lingering()) {
        findings_.update(*key, look_at(*key));
        return true;
      }
    }
    if (!wants_samples() || findings_.full()) return false;
    if (keys_.empty() && now >= next_draw_) draw(now);
    if (keys_.empty()) return false;
    findings_.sample(keys_.back(), look_at(keys_.back()));
    keys_.pop_back();
    return true;
  }

  void recheck(const std::string& key) {
    std::optional<StaleKey> stale = findings_.recheck(key, look_at(key));
    if (!stale) return;
    if (options_.repair) {
      cache_.invalidate(key);
      findings_.repaired(key);
      stale->repaired = stale->gone = true;
    }
    if (options_.on_stale) options_.on_stale(*stale);
  }

  Findings::Look look_at(const std::string& key) {
    if (!is_valid_key(key)) {
      findings_.skip();
      return {};
    }
    const std::optional<Entry> entry = cache_.peek(key);
    if (!entry) return {};
    const Verdict verdict = compare_(key, *entry);
    if (verdict == Verdict::unknown) findings_.skip();
    // The value stands in for the CAS of a server that keeps none.
    const std::uint64_t write = entry->cas ^ std::hash<decltype(entry->value)>{}(entry->value);
    return {verdict, write, Steady::now()};
  }

  void list_every_key() {
    for (const std::string& prefix : prefixes_) {
      cache_.list_keys(prefix, [this](const KeyInfo& info) { keys_.push_back(info.key); });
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
    for (const std::string& prefix : prefixes_) {
      const std::vector<std::string> drawn =
          favour_read_keys(cache_.sample_keys(static_cast<std::size_t>(pool), prefix), random_);
      keys_.insert(keys_.end(), drawn.begin(), drawn.end());
    }
    std::ranges::shuffle(keys_, random_);
    next_draw_ = now + kDrawEvery;
  }

  Client& cache_;
  const Compare& compare_;
  const ProbeOptions& options_;
  std::vector<std::string> prefixes_;
  Findings findings_;
  std::vector<std::string> keys_;  // Still to be checked, from the back.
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
  return ProbeRun(cache, compare, options).run(stop);
}

}  // namespace leasehold::client
