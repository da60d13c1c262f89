#include "follow_command.h"

#include <atomic>
#include <functional>
#include <iostream>

#include "follow/follower.h"
#include "follow/mysql/feed.h"
#include "follow/postgres/feed.h"
#include "servers.h"
#include "service.h"

namespace leasehold::cli {
namespace {

constexpr std::chrono::hours kLongestEmbargo{24};

std::unique_ptr<follow::Feed> make_feed(const follow::Settings& settings, const follow::Log& log) {
  switch (source::engine_of(settings.source)) {
    case source::Engine::postgresql:
      return follow::postgres::make_feed(settings, log);
    case source::Engine::mysql:
      return follow::mysql::make_feed(settings, log);
    case source::Engine::sqlite:
      break;
  }
  throw std::invalid_argument("only a PostgreSQL, MySQL or MariaDB source can be followed");
}

// CLI11 would wrap it around.
std::string refuse_negative(std::string text) {
  if (text.find('-') != text.npos) throw CLI::ValidationError("a size cannot be negative");
  return text;
}

Exit print(const follow::Survey& survey) {
  const auto section = [](const char* heading, const std::vector<std::string>& lines) {
    if (!lines.empty()) std::cout << heading << '\n';
    for (const std::string& line : lines) std::cout << "  - " << line << '\n';
  };
  section("A start would:", survey.actions);
  if (survey.actions.empty()) std::cout << "A start would create nothing.\n";
  section("Risks to the application's writes:", survey.risks);
  section("Mend these first:", survey.faults);
  std::cout << "Nothing was changed.\n";
  return survey.faults.empty() ? Exit::ok : Exit::negative;
}

class FollowCommand final : public Command {
 public:
  explicit FollowCommand(CLI::App& app) {
    app.add_option("--source", settings_.source,
                   "The primary: postgresql://... or mysql://USER@HOST/DB")
        ->type_name("URL");
    add_parsed_list(app, "--key", settings_.rules, "Such as 'users=user:{id}'; repeat it for more")
        ->type_name("TABLE=TEMPLATE");
    add_placement(app, settings_.placement);
    app.add_flag("--versions", settings_.versions,
                 "PostgreSQL: send each commit's position as the floor");
    add_duration(app, "--embargo", settings_.embargo,
                 "The replicas' worst lag, if loaders read them");
    app.add_option("--name", settings_.name, "Of the slot and publication; begins with leasehold")
        ->type_name("NAME")
        ->capture_default_str();
    app.add_option("--max-keys", settings_.max_keys, "Past this many at once, invalidate prefixes")
        ->check(CLI::Range(1, 100'000'000).description(""))
        ->type_name("COUNT")
        ->capture_default_str();
    add_duration(app, "--max-hold", settings_.max_hold, "How long a dead server may retain WAL");
    app.add_option("--max-hold-bytes", settings_.max_hold_bytes, "And how much, such as 500MB")
        ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
        ->transform(refuse_negative)  // The last transform runs first.
        ->type_name("SIZE")
        ->default_str("64MB");
    CLI::Option* const drop =
        app.add_flag("--drop", drop_, "Remove the slot and the publication, and exit")
            ->configurable(false);
    app.add_flag("--check", check_, "Change nothing: print what a start would do, and its risks")
        ->configurable(false)
        ->excludes(drop);
    service_.add_to(app);
    add_server_options(app, settings_.cache);
    app.footer(
        "On PostgreSQL it creates a replication slot, which retains WAL while no follower runs\n"
        "and can fill the disk. When you stop for good, run it once more with --drop.\n"
        "On MySQL and MariaDB it writes nothing, and each start invalidates the keys' prefixes.\n"
        "List the servers themselves, not a proxy.");
  }

  Exit run() override {
    service_.read_config();
    if (settings_.source.empty()) throw std::invalid_argument("--source is required");
    if (settings_.embargo > kLongestEmbargo) {
      throw std::invalid_argument("--embargo is at most 24h");
    }
    const ServiceLog service_log{log_format()};
    const follow::Log log{std::bind_front(&ServiceLog::info, &service_log),
                          std::bind_front(&ServiceLog::warn, &service_log)};
    const std::unique_ptr<follow::Feed> feed = make_feed(settings_, log);
    if (check_) return print(follow::survey(*feed, settings_));
    if (drop_) {
      feed->drop();
      return Exit::ok;
    }

    const StopSignals stop;
    Latest<follow::Progress> progress;
    // A spare is ready though not healthy, or a rolling update would wait for it for ever.
    std::atomic<bool> has_started = false;
    const auto admin =
        service_.serve({.metrics =
                            [&](monitor::Metrics& out) {
                              write_metrics(progress.get(), follow::Steady::now(), out);
                            },
                        .trouble = [&] { return progress.get().trouble(follow::Steady::now()); },
                        .has_started = [&] { return has_started.load(); },
                        .stop = stop.token()},
                       service_log);
    const auto report = [&](const follow::Progress& now) {
      progress.set(now);
      has_started = true;
    };
    follow::run(*feed, settings_, log, report, stop.token());
    return Exit::ok;
  }

  [[nodiscard]] LogFormat log_format() const override { return service_.log_format(); }

 private:
  follow::Settings settings_;
  ServiceOptions service_;
  bool drop_ = false;
  bool check_ = false;
};

}  // namespace

std::unique_ptr<Command> follow_command(CLI::App& app) {
  return std::make_unique<FollowCommand>(app);
}

}  // namespace leasehold::cli
