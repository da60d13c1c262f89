#include "follow/mysql/feed.h"

#include <limits>
#include <stdexcept>

#include "follow/mysql/session.h"
#include "follow/mysql/start.h"

namespace leasehold::follow::mysql {
namespace {

// One session after another.
class MysqlFeed final : public Feed {
 public:
  MysqlFeed(const Settings& settings, const Log& log) : settings_(settings), log_(log) {
    const std::string database = source::MysqlUrl::parse(settings.source).database;
    for (const Rule& rule : settings.rules) {
      state_.tables.push_back(TableName::parse(rule.table, database));
    }
    for (const auto& [cause, name] : kUnloggedCauses) state_.status.unlogged[cause] = 0;
  }

  Survey survey() override { return survey_source(settings_, state_.tables); }

  void drop() override { log_.info("following MySQL or MariaDB leaves nothing there to remove"); }

  std::vector<Event> read(Steady::time_point deadline, const std::stop_token&) override {
    try {
      if (!session_ || session_->should_reconnect()) connect();
      return session_->read(deadline);
    } catch (const source::Error& error) {
      session_.reset();
      if (dynamic_cast<const BrokenLog*>(&error)) state_.trail.reset();
      state_.lag.restart_at(std::numeric_limits<std::uint64_t>::max(), Steady::now());
      throw;
    }
  }

  void acknowledge(const DeliveryState& delivery) override {
    if (session_) session_->update_status(delivery);
  }

  void close(const DeliveryState&) override { session_.reset(); }

  FeedStatus status() const override {
    FeedStatus status = state_.status;
    status.lag = state_.lag.lag(Steady::now());
    return status;
  }

  bool has_begun() const override { return state_.has_begun(); }

 private:
  void connect() {
    const bool was_cut_off = !session_ && state_.has_begun();
    const std::uint64_t gaps = state_.status.gaps;
    session_.emplace(settings_, log_, state_);
    if (was_cut_off && state_.status.gaps == gaps) log_.info("following again, with nothing lost");
  }

  const Settings& settings_;
  const Log& log_;
  FeedState state_;
  std::optional<Session> session_;
};

}  // namespace

std::unique_ptr<Feed> make_feed(const Settings& settings, const Log& log) {
  if (settings.versions) {
    throw std::invalid_argument(
        "--versions needs PostgreSQL: a MySQL or MariaDB replica has no number that safely says "
        "how far it has come, since its own writes count too. Use --embargo, with the worst lag");
  }
  return std::make_unique<MysqlFeed>(settings, log);
}

}  // namespace leasehold::follow::mysql
