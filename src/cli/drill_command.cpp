#include "drill_command.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/parse.h"
#include "drill/drill.h"
#include "drill/render.h"

namespace leasehold::cli {
namespace {

std::string strategy_names() {
  std::string names;
  for (const client::Strategy strategy : drill::kStrategies) {
    names.append(names.empty() ? "" : ", ").append(to_string(strategy));
  }
  return names;
}

client::Strategy strategy_named(std::string name) {
  std::ranges::replace(name, '-', '_');
  for (const client::Strategy strategy : drill::kStrategies) {
    if (equal_ignoring_case(name, to_string(strategy))) return strategy;
  }
  throw CLI::ValidationError("--strategy", "'" + name + "' is not one of " + strategy_names());
}

class DrillCommand final : public Command {
 public:
  explicit DrillCommand(CLI::App& app) {
    const auto choose = [this](const std::vector<std::string>& names) {
      for (const std::string& name : names) settings_.strategies.push_back(strategy_named(name));
    };
    app.add_option_function<std::vector<std::string>>("--strategy", choose,
                                                      "Run only these, separated by commas")
        ->delimiter(',')
        ->type_name("NAME");
    app.add_option("--report", report_, "Also write an HTML page with charts")->type_name("FILE");
    app.add_flag("--json", json_, "Print JSON instead of the table");
    app.add_option("--source", settings_.source, "Use a table of its own in this database")
        ->type_name("URL");
    app.add_option("--redis", settings_.redis, "Use this Redis for redis_token")
        ->type_name("HOST:PORT");
    add_workload_options(app);
    add_server_options(app, settings_.cache);
    app.footer("Strategies: " + strategy_names() +
               ".\nWithout --server, --source and --redis, the drill starts its own. It touches "
               "only its own\ntable and keys, and removes them. Exits with 1 if leases let a stale "
               "value through.");
  }

  Exit run() override {
    if (!report_.empty()) check_report_is_writable();
    const drill::Outcome outcome =
        drill::run(settings_, {.narration = json_ ? std::cerr : std::cout,
                               .progress = std::cerr,
                               .redraw = isatty(STDERR_FILENO) != 0});
    std::cout << (json_ ? drill::render_json(outcome) : drill::render_text(outcome)) << std::flush;
    if (json_) std::cerr << drill::render_warnings(outcome);
    if (!report_.empty()) {
      std::ofstream file{report_};
      if (!(file << drill::render_html(outcome) << std::flush)) fail_to_write();
      std::cerr << "The report is in " << report_ << '\n';
    }
    return outcome.promise_broken() ? Exit::negative : Exit::ok;
  }

 private:
  void add_workload_options(CLI::App& app) {
    drill::Workload& load = settings_.workload;
    const std::string group = "Workload";
    const auto number = [&](const char* name, int& value, const char* help) {
      const auto read = [name, &value](const std::string& text) {
        const std::optional<int> parsed = parse_number<int>(text);
        if (!parsed) throw CLI::ValidationError(name, "'" + text + "' is not a whole number");
        value = *parsed;
      };
      app.add_option_function<std::string>(name, read, help)
          ->type_name("NUMBER")
          ->default_str(std::to_string(value))
          ->group(group);
    };
    const auto time = [&](const char* name, Duration& value, const char* help) {
      add_duration(app, name, value, help)->group(group);
    };
    time("--duration", load.duration, "How long each strategy runs");
    number("--keys", load.keys, "Hot keys");
    number("--read-rate", load.read_rate, "Reads a second, over all keys");
    time("--write-every", load.write_every, "Between writes of each key; 0s is never");
    time("--query-time", load.query_time, "How long a query of the source takes");
    app.add_flag("--random-arrivals", load.random_arrivals, "Space reads and writes at random")
        ->group(group);
    time("--stall-every", load.stall_every, "Between stalled fillers; 0s is never");
    time("--stall-for", load.stall_for, "How long one stalls");
    time("--kill-every", load.kill_every, "Between killed fillers; 0s is never");
    number("--readers", load.readers, "Reads in progress at once; the rest queue");
    time("--wait", load.wait, "How long a reader waits before it falls back");
    time("--lease-lifetime", load.lease_lifetime, "How long a lease or lock holds others off");
  }

  // Before the drill, so that a wrong path costs no wait; and without touching an earlier report.
  void check_report_is_writable() const {
    std::error_code ignored;
    const bool existed = std::filesystem::exists(std::filesystem::symlink_status(report_, ignored));
    if (!std::ofstream{report_, std::ios::app}) fail_to_write();
    if (!existed) std::filesystem::remove(report_, ignored);
  }

  [[noreturn]] void fail_to_write() const {
    throw std::system_error(errno, std::generic_category(), "cannot write " + report_);
  }

  drill::Settings settings_;
  std::string report_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> drill_command(CLI::App& app) {
  return std::make_unique<DrillCommand>(app);
}

}  // namespace leasehold::cli
