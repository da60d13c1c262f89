#include "follow/postgres/feed.h"

#include <limits>
#include <stdexcept>
#include <thread>

#include "follow/postgres/session.h"
#include "follow/postgres/upkeep.h"

namespace leasehold::follow::postgres {
namespace {

// The name goes into commands unquoted, and its beginning keeps us off others' slots.
void validate_name(const std::string& name) {
  constexpr std::size_t kMaxNameBytes = 63;
  if (!name.starts_with("leasehold") || name.size() > kMaxNameBytes ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
    throw std::invalid_argument(
        "--name must begin with 'leasehold' and have at most 63 of a-z, 0-9 and _");
  }
}

// One session after another.
class PostgresFeed final : public Feed {
 public:
  PostgresFeed(const Settings& settings, const Log& log) : settings_(settings), log_(log) {}

  Survey survey() override { return survey_source(settings_); }
  void drop() override { drop_slot_and_publication(settings_, log_); }

  std::vector<Event> read(Steady::time_point deadline, const std::stop_token& stop) override {
    std::vector<Event> events;
    in_session([&] {
      if (!session_) session_.emplace(settings_, log_, feed_state_, stop);
      events = session_->read(deadline);
    });
    return events;
  }

  void acknowledge(const DeliveryState& delivery) override {
    if (session_) in_session([&] { session_->acknowledge(delivery, /*is_last=*/false); });
  }

  void close(const DeliveryState& delivery) override {
    if (session_) in_session([&] { session_->acknowledge(delivery, /*is_last=*/true); });
    session_.reset();
  }

  FeedStatus status() const override {
    FeedStatus status = feed_state_.status;
    status.lag = feed_state_.lag.lag(Steady::now());
    return status;
  }

  bool has_begun() const override { return feed_state_.acknowledged.has_value(); }

 private:
  void in_session(const std::function<void()>& work) {
    try {
      work();
    } catch (const source::Error& error) {
      if (session_ && dynamic_cast<const BrokenStream*>(&error)) count_break();
      session_.reset();
      feed_state_.lag.restart_at(std::numeric_limits<Lsn>::max(), Steady::now());
      if (dynamic_cast<const InUse*>(&error)) feed_state_.made_everything = false;
      if (!has_begun() && feed_state_.made_everything) leave_nothing();
      throw;
    }
  }

  // The slot would send the same change again for ever, and retain all WAL after it.
  void count_break() {
    constexpr int kBreaksAtOnePlace = 3;
    if (!session_->is_behind() || session_->streamed() > broke_at_) breaks_ = 0;
    broke_at_ = session_->streamed();
    if (++breaks_ < kBreaksAtOnePlace) return;
    feed_state_.is_stuck = true;
    breaks_ = 0;
  }

  // The server takes a moment to let go of a slot whose connection has closed.
  void leave_nothing() {
    constexpr int kAttempts = 20;
    for (int attempt = 1;; ++attempt) {
      try {
        return drop();
      } catch (const source::Error& error) {
        if (attempt == kAttempts || !dynamic_cast<const InUse*>(&error)) {
          return log_.warn(error.what() + std::string("; remove what is left with --drop"));
        }
      }
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
    }
  }

  const Settings& settings_;
  const Log& log_;
  FeedState feed_state_;
  std::optional<Session> session_;
  Lsn broke_at_ = 0;
  int breaks_ = 0;
};

}  // namespace

std::unique_ptr<Feed> make_feed(const Settings& settings, const Log& log) {
  validate_name(settings.name);
  return std::make_unique<PostgresFeed>(settings, log);
}

}  // namespace leasehold::follow::postgres
