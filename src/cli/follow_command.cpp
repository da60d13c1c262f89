#include "follow_command.h"

#include "follow/follower.h"
#include "service.h"

namespace leasehold::cli {
namespace {

class FollowCommand final : public Command {
 public:
  explicit FollowCommand(CLI::App& app) {
    app.add_option("--source", settings_.source, "The primary: postgresql://USER@HOST/DATABASE")
        ->type_name("URL");
    add_parsed_list(app, "--key", settings_.rules, "Such as 'users=user:{id}'; repeat it for more")
        ->type_name("TABLE=TEMPLATE");
    app.add_flag("--versions", settings_.versions, "Send each commit's position as the floor");
    app.add_option("--name", settings_.name, "Of the slot and publication; begins with leasehold")
        ->type_name("NAME")
        ->capture_default_str();
    app.add_option("--max-keys", settings_.max_keys, "Past this many at once, invalidate prefixes")
        ->check(CLI::Range(1, 100'000'000).description(""))
        ->type_name("COUNT")
        ->capture_default_str();
    app.add_flag("--drop", drop_, "Remove the slot and the publication, and exit")
        ->configurable(false);
    service_.add_to(app);
    add_server_options(app, settings_.cache);
    app.footer(
        "Creates a replication slot, which retains WAL while no follower runs and can fill the\n"
        "disk. When you stop for good, run it once more with --drop.");
  }

  Exit run() override {
    service_.read_config();
    if (settings_.source.empty()) throw std::invalid_argument("--source is required");
    const follow::Log log{log_line, [](const std::string& text) { log_line("warning: " + text); }};
    if (drop_) {
      follow::drop(settings_, log);
      return Exit::ok;
    }

    const StopSignals stop;
    Latest<follow::Progress> progress;
    const auto admin =
        service_.serve([&](monitor::Metrics& out) { follow::write_metrics(progress.get(), out); },
                       [&] { return progress.get().trouble; });
    follow::run(
        settings_, log, [&](const follow::Progress& now) { progress.set(now); }, stop.token());
    return Exit::ok;
  }

 private:
  follow::Settings settings_;
  ServiceOptions service_;
  bool drop_ = false;
};

}  // namespace

std::unique_ptr<Command> follow_command(CLI::App& app) {
  return std::make_unique<FollowCommand>(app);
}

}  // namespace leasehold::cli
