#include "follow/follower.h"

#include <algorithm>
#include <future>
#include <stdexcept>
#include <thread>

#include "follow/outbox.h"

namespace leasehold::follow {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kAcknowledgeEvery{100};

void require_rules(const Settings& settings) {
  if (settings.rules.empty()) {
    throw std::invalid_argument("give at least one --key, as in --key 'users=user:{id}'");
  }
}

bool is_redis(const client::ServerStats& stats) {
  return std::ranges::any_of(stats.values,
                             [](const auto& stat) { return stat.first == "redis_version"; });
}

// Each future throws what is wrong with one server.
std::vector<std::future<void>> greet_servers(const Settings& settings) {
  std::vector<std::future<void>> greetings;
  for (client::Client& server : client::Client(settings.cache).each_server()) {
    greetings.push_back(std::async(std::launch::async, [server = std::move(server)]() mutable {
      (void)server.restarts();
      const client::ServerStats stats = server.stats().front();
      if (client::is_leasehold(stats)) return;
      const std::string fault = stats.server + ": only leasehold-server can invalidate a prefix";
      if (is_redis(stats)) throw client::Unsupported(fault);
      throw client::Rejected(fault);
    }));
  }
  return greetings;
}

void refuse_wrong_addresses(const Settings& settings) {
  for (std::future<void>& greeting : greet_servers(settings)) {
    try {
      greeting.get();
    } catch (const client::Proxied&) {
      throw;
    } catch (const client::Unsupported&) {
      throw;
    } catch (const client::Error&) {  // NOLINT(bugprone-empty-catch): its deliverer will report it.
    }
  }
}

class Follower {
 public:
  Follower(Feed& feed, const Settings& settings, const Log& log,
           const std::function<void(const Progress&)>& report, const std::stop_token& stop)
      : feed_(feed), log_(log), report_(report), stop_(stop), outbox_(settings, log) {}

  void run() {
    while (!stop_.stop_requested()) {
      try {
        follow();
      } catch (const InUse& error) {
        was_spare_ = true;
        recover_from(error, /*is_spare=*/true);
      } catch (const source::Error& error) {
        if (stop_.stop_requested()) return;
        if (!feed_.has_begun() && !was_spare_) throw;
        recover_from(error, /*is_spare=*/false);
      }
    }
  }

 private:
  void follow() {
    const Steady::time_point began = Steady::now();
    while (!stop_.stop_requested()) {
      relay_until(Steady::now() + kAcknowledgeEvery);
      feed_.acknowledge(review_delivery());
      failure_.clear();
      publish_progress();
      // A stream that fails as soon as it starts must not reset the back-off.
      if (Steady::now() - began > 1s) backoff_.reset();
    }
    feed_.close(review_delivery());
  }

  void relay_until(Steady::time_point deadline) {
    while (Steady::now() < deadline) {
      if (!failure_.empty() || outbox_.has_room()) {
        for (const Event& event : feed_.read(deadline, stop_)) outbox_.post(event, Steady::now());
      } else {
        std::this_thread::sleep_for(1ms);
      }
    }
  }

  DeliveryState review_delivery() {
    return outbox_.review_delivery(Steady::now(), feed_.status().lag_bytes);
  }

  void recover_from(const source::Error& error, bool is_spare) {
    ++source_failures_;
    if (failure_ != error.what()) log_.warn(error.what() + std::string("; retrying"));
    failure_ = error.what();
    const Steady::time_point retry = Steady::now() + backoff_.next();
    while (!stop_.stop_requested() && Steady::now() < retry) {
      publish_progress(is_spare);
      std::this_thread::sleep_for(50ms);
    }
  }

  void publish_progress(bool is_spare = false) {
    const Steady::time_point now = Steady::now();
    Progress progress{now, feed_.status(), source_failures_, outbox_.status(now), is_spare};
    if (!failure_.empty()) progress.feed.trouble = failure_;
    report_(progress);

    const Steady::duration lag = progress.lag(now);
    if (lag > 2s && now >= next_lag_warning_) {
      log_.warn("lag: " + std::to_string(lag / 1s) + " s, " +
                std::to_string(progress.feed.lag_bytes) + " bytes of log, " +
                std::to_string(progress.feed.invisible) + " commits not yet visible");
      next_lag_warning_ = now + 10s;
      awaiting_catch_up_ = true;
    } else if (awaiting_catch_up_ && lag < 500ms && progress.trouble(now).empty()) {
      log_.info("caught up");
      awaiting_catch_up_ = false;
    }
  }

  Feed& feed_;
  const Log& log_;
  const std::function<void(const Progress&)>& report_;
  const std::stop_token& stop_;
  Outbox outbox_;
  std::string failure_;     // Of the feed, until it works again.
  bool was_spare_ = false;  // It has waited for another follower, so errors are retried.
  std::uint64_t source_failures_ = 0;
  Backoff backoff_{100ms, 5s};
  Steady::time_point next_lag_warning_{};
  bool awaiting_catch_up_ = true;
};

}  // namespace

void run(Feed& feed, const Settings& settings, const Log& log,
         const std::function<void(const Progress&)>& report, const std::stop_token& stop) {
  require_rules(settings);
  refuse_wrong_addresses(settings);
  Follower(feed, settings, log, report, stop).run();
}

Survey survey(Feed& feed, const Settings& settings) {
  require_rules(settings);
  std::vector<std::future<void>> greetings = greet_servers(settings);
  Survey found = feed.survey();
  for (std::future<void>& greeting : greetings) {
    try {
      greeting.get();
    } catch (const client::Error& error) {
      found.faults.emplace_back(error.what());
    }
  }
  return found;
}

}  // namespace leasehold::follow
