#include <csignal>
#include <iostream>
#include <map>

#include "advise_command.h"
#include "cache_commands.h"
#include "command.h"
#include "drill_command.h"
#include "follow_command.h"
#include "probe_command.h"
#include "service_log.h"

namespace leasehold::cli {
namespace {

struct Subcommand {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)(CLI::App&);
};

constexpr Subcommand kSubcommands[] = {
    {"get", "Print a key's cached value", get_command},
    {"set", "Store a value", set_command},
    {"invalidate", "Invalidate keys or prefixes, and the leases on them", invalidate_command},
    {"stats", "Print the servers' statistics", stats_command},
    {"advise", "Say what the servers' traffic shows, and print a policy to fit", advise_command},
    {"probe", "Compare cached values with their source, to find stale keys", probe_command},
    {"follow", "Invalidate keys as rows change in PostgreSQL, MySQL or MariaDB", follow_command},
    {"drill", "Show a stale set and a herd, and how each strategy fares", drill_command},
};

// Names the first stray argument, unless it could be a password or a URL that holds one.
std::string describe_stray(const CLI::App& app) {
  const std::string stray = app.remaining(true).front();
  if (stray.starts_with("--")) return "unknown option " + stray.substr(0, stray.find('='));
  if (stray.starts_with("-")) return "unknown option " + stray.substr(0, 2);
  if (app.get_subcommands().empty() && stray.find_first_of(":=") == std::string::npos) {
    return "unknown command '" + stray + "'";
  }
  return "too many arguments";
}

[[noreturn]] void refuse(const CLI::App& app, const std::string& cause) {
  const auto chosen = app.get_subcommands();
  throw std::invalid_argument(cause + " (see leasehold " +
                              (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help)");
}

using Commands = std::map<const CLI::App*, std::unique_ptr<Command>>;

Exit parse_and_run(CLI::App& app, const Commands& commands, int argc, char** argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::ok;
  } catch (const CLI::ExtrasError&) {
    refuse(app, describe_stray(app));
  } catch (const CLI::ParseError& error) {
    refuse(app, error.what());
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return Exit::error;
  }

  const Exit outcome = commands.at(app.get_subcommands().front())->run();
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  return outcome;
}

Exit run_tool(int argc, char** argv) {
  CLI::App app{"Work with a Leasehold cache. New here? Run: leasehold drill", "leasehold"};
  app.set_version_flag("--version", "leasehold " LEASEHOLD_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(36);
  Commands commands;
  for (const auto& [name, summary, make] : kSubcommands) {
    CLI::App* const subcommand = app.add_subcommand(name, summary);
    commands[subcommand] = make(*subcommand);
  }
  app.footer("Exit status: 0 success, 1 a miss or stale data, 2 an error.");

  try {
    return parse_and_run(app, commands, argc, argv);
  } catch (const std::exception& error) {
    const auto chosen = app.get_subcommands();
    report_error(chosen.empty() ? LogFormat::text : commands.at(chosen.front())->log_format(),
                 error.what());
    return Exit::error;
  }
}

}  // namespace
}  // namespace leasehold::cli

int main(int argc, char** argv) {
  using leasehold::cli::Exit;
  // A closed pipe is then an error like any other, and commands still clean up.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    return static_cast<int>(leasehold::cli::run_tool(argc, argv));
  } catch (const std::exception& error) {
    leasehold::cli::report_error(leasehold::LogFormat::text, error.what());
    return static_cast<int>(Exit::error);
  }
}
