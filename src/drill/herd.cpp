#include "drill/herd.h"

#include <algorithm>
#include <mutex>

#include "drill/open_loop.h"
#include "leasehold/client.h"

namespace leasehold::drill {
namespace {

constexpr int kWriters = 16;

// A fault that hits one filler in each period, from `first` on. Not thread-safe.
class Fault {
 public:
  Fault(Micros period, Micros first) : period_(period), next_(first) {}

  [[nodiscard]] bool is_due(Micros now) const { return period_ > Micros::zero() && now >= next_; }
  void strike(Micros now) { next_ += ((now - next_) / period_ + 1) * period_; }

 private:
  Micros period_;
  Micros next_;
};

class Herd {
 public:
  Herd(const Workload& workload, const CacheTarget& target, Table& table)
      : workload_(workload),
        target_(target),
        table_(table),
        how_{.wait = workload.wait,
             .lease_lifetime = std::chrono::ceil<client::Seconds>(workload.lease_lifetime)},
        readers_(reader_options()),
        writers_(target.options),
        measured_{.strategy = target.options.strategy},
        acknowledged_(workload.keys),
        stall_(workload.stall_every, workload.stall_every / 4),
        kill_(workload.kill_every, workload.kill_every * 3 / 5) {}

  Measurement run(const Watcher& watch) {
    for (int key = 0; key < workload_.keys; ++key) {
      std::ignore =
          readers_.get(target_.key(key), [&] { return as_loaded(table_.read(key)); }, how_);
    }
    loop_.add(read_schedule(workload_), workload_.readers,
              [this](const Arrival& arrival) { read(arrival); });
    loop_.add(write_schedule(workload_), kWriters,
              [this](const Arrival& arrival) { write(arrival.key); });
    loop_.run([&] { watch(loop_.now(), locked([&] { return measured_.queries.size(); })); });

    for (int key = 0; key < workload_.keys; ++key) {
      if (is_left_stale(key)) ++measured_.keys_left_stale;
    }
    measured_.machine_was_busy = loop_.overslept_share() > 0.01;
    measured_.reads = latencies_.size();
    measured_.p50 = percentile(latencies_, 50);
    measured_.p99 = percentile(latencies_, 99);
    return std::move(measured_);
  }

 private:
  template <typename Action>
  std::invoke_result_t<Action> locked(Action action) {
    const std::scoped_lock lock{mutex_};
    return action();
  }

  static client::Loaded as_loaded(std::uint64_t price) { return {std::to_string(price), price}; }

  // Each reader stands for a separate process, so none shares a load with another or is held back
  // by another's fallback. What differs between runs is then the strategy alone.
  client::Options reader_options() {
    client::Options options = target_.options;
    options.coalesce = false;
    options.max_fallbacks = workload_.readers;
    options.max_connections = 2 * options.max_fallbacks;  // Only part of a pool may park.
    options.on_error = [this](const client::Error& error) {
      const std::scoped_lock lock{mutex_};
      if (measured_.cache_errors++ == 0) measured_.first_cache_error = error.what();
    };
    return options;
  }

  void read(const Arrival& arrival) {
    if (dies_filling(arrival.key)) return;
    const std::uint64_t acknowledged = locked([&] { return acknowledged_[arrival.key]; });
    const client::Result result = readers_.get(
        target_.key(arrival.key),
        [&](const client::Load& load) {
          const std::uint64_t price = query(arrival.key);
          if (!load.fallback) stall_if_due();
          return as_loaded(price);
        },
        how_);
    const Micros latency = loop_.now() - arrival.due;

    const std::scoped_lock lock{mutex_};
    latencies_.push_back(latency);
    if (price_in(result.value) < acknowledged) ++measured_.stale_reads;
    if (result.origin == client::Origin::fallback) ++measured_.fallbacks;
  }

  void write(int key) {
    const std::uint64_t price = table_.write(key);
    client::Invalidation how;
    if (measured_.strategy == client::Strategy::version_check) how.version = price;
    writers_.invalidate(target_.key(key), how);

    const std::scoped_lock lock{mutex_};
    acknowledged_[key] = std::max(acknowledged_[key], price);
    ++measured_.invalidations;
  }

  // Like a slow query, it sees the row as it was when it began.
  std::uint64_t query(int key) {
    const Micros began = locked([&] { return measured_.queries.emplace_back(loop_.now()); });
    const std::uint64_t price = table_.read(key);
    loop_.sleep_until(began + workload_.query_time);
    return price;
  }

  void stall_if_due() {
    std::unique_lock lock{mutex_};
    const Micros now = loop_.now();
    if (!stall_.is_due(now)) return;
    stall_.strike(now);
    ++measured_.stalled_fillers;
    lock.unlock();
    loop_.sleep_until(now + workload_.stall_for);
  }

  // While a kill is due, one reader at a time first asks on a connection of its own. If it is told
  // to fill, it queries the source and that connection closes, with no fill and no release.
  bool dies_filling(int key) {
    const std::unique_lock lock{victim_mutex_, std::try_to_lock};
    if (!lock || !kill_.is_due(loop_.now())) return false;
    if (!victim_) victim_.emplace(target_.options);
    client::ReadOptions at_once = how_;
    at_once.wait = {};
    if (!victim_->look_up(target_.key(key), at_once).lease) return false;
    kill_.strike(loop_.now());
    query(key);
    victim_.reset();
    locked([&] { ++measured_.killed_fillers; });
    return true;
  }

  bool is_left_stale(int key) {
    const client::Lookup found = writers_.look_up(target_.key(key), {.wait = {}});
    if (found.lease) writers_.release(*found.lease);
    return found.answer == client::Answer::hit && price_in(found.value) != table_.read(key);
  }

  const Workload& workload_;
  const CacheTarget& target_;
  Table& table_;
  const client::ReadOptions how_;
  client::Client readers_;
  client::Client writers_;

  std::mutex mutex_;
  Measurement measured_;                     // Under mutex_, as are the next three.
  std::vector<std::uint64_t> acknowledged_;  // By key: the newest price that has been invalidated.
  std::vector<Micros> latencies_;
  Fault stall_;

  std::mutex victim_mutex_;
  Fault kill_;  // Under victim_mutex_, as is the next.
  std::optional<client::Client> victim_;

  OpenLoop loop_;  // Last, since its threads use all the rest.
};

}  // namespace

Measurement run_herd(const Workload& workload, const CacheTarget& target, Table& table,
                     const Watcher& watch) {
  return Herd{workload, target, table}.run(watch);
}

}  // namespace leasehold::drill
