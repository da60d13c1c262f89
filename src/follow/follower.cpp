#include "follow/follower.h"

#include <limits>
#include <stdexcept>
#include <thread>

#include "follow/session.h"

namespace leasehold::follow {
namespace {

using namespace std::chrono_literals;

// The name goes into commands unquoted, and its beginning keeps us off others' slots.
void validate(const Settings& settings) {
  constexpr std::size_t kMaxNameBytes = 63;
  const std::string& name = settings.name;
  if (!name.starts_with("leasehold") || name.size() > kMaxNameBytes ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw std::invalid_argument(
        "--name must begin with 'leasehold' and have at most 63 of a-z, 0-9 and _");
  }
  if (source::engine_of(settings.source) != source::Engine::postgresql) {
    throw std::invalid_argument("only a PostgreSQL source can be followed");
  }
}

class Follower {
 public:
  Follower(const Settings& settings, const Log& log,
           const std::function<void(const Progress&)>& report, const std::stop_token& stop)
      : settings_(settings), log_(log), report_(report), stop_(stop) {}

  void run() {
    while (!stop_.stop_requested()) {
      try {
        follow();
      } catch (const SlotInUse& error) {
        recover_from(error);
      } catch (const source::Error& error) {
        if (stop_.stop_requested()) return;
        if (!memory_.acknowledged) throw;
        recover_from(error);
      }
    }
  }

 private:
  void follow() {
    Session session(settings_, log_, memory_, stop_);
    const Steady::time_point began = Steady::now();
    while (!stop_.stop_requested()) {
      if (!session.step()) continue;
      publish_progress();
      // A stream that fails as soon as it starts is no reason to hurry back.
      if (Steady::now() - began > 1s) backoff_.reset();
    }
    session.acknowledge();
  }

  void recover_from(const source::Error& error) {
    Progress& progress = memory_.progress;
    ++progress.source_failures;
    if (progress.trouble != error.what()) log_.warn(error.what() + std::string("; retrying"));
    progress.trouble = error.what();
    memory_.lag.restart_at(std::numeric_limits<Lsn>::max(), Steady::now());
    const Steady::time_point retry = Steady::now() + backoff_.next();
    while (!stop_.stop_requested() && Steady::now() < retry) {
      publish_progress();
      std::this_thread::sleep_for(50ms);
    }
  }

  void publish_progress() {
    const Steady::time_point now = Steady::now();
    const Steady::duration lag = memory_.lag.lag(now);
    Progress& progress = memory_.progress;
    progress.lag_seconds = std::chrono::duration<double>(lag).count();
    report_(progress);

    const bool behind = lag > 2s;
    if (behind && now >= next_lag_warning_) {
      log_.warn("lag: " + std::to_string(lag / 1s) + " s, " + std::to_string(progress.lag_bytes) +
                " bytes of WAL, " + std::to_string(progress.invisible) +
                " commits not yet visible");
      next_lag_warning_ = now + 10s;
      awaiting_catch_up_ = true;
    } else if (awaiting_catch_up_ && lag < 500ms && progress.trouble.empty()) {
      log_.info("caught up");
      awaiting_catch_up_ = false;
    }
  }

  const Settings& settings_;
  const Log& log_;
  const std::function<void(const Progress&)>& report_;
  const std::stop_token& stop_;
  Memory memory_;
  Backoff backoff_{100ms, 5s};
  Steady::time_point next_lag_warning_{};
  bool awaiting_catch_up_ = true;
};

}  // namespace

void run(const Settings& settings, const Log& log,
         const std::function<void(const Progress&)>& report, const std::stop_token& stop) {
  validate(settings);
  if (settings.rules.empty()) {
    throw std::invalid_argument("give at least one --key, as in --key 'users=user:{id}'");
  }
  Follower(settings, log, report, stop).run();
}

void drop(const Settings& settings, const Log& log) {
  validate(settings);
  Primary primary(settings);
  const bool has_slot = primary.unused_slot().has_value();
  if (has_slot) primary.drop_slot();
  log.info((has_slot ? "dropped the" : "there is no") + (" replication slot " + settings.name));
  const bool has_publication = primary.publication().has_value();
  if (has_publication) primary.drop_publication();
  log.info((has_publication ? "dropped the" : "there is no") + (" publication " + settings.name));
}

}  // namespace leasehold::follow
