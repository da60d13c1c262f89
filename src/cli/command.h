#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "base/log.h"
#include "leasehold/options.h"
#include "model/clock.h"

namespace leasehold::cli {

// The tool's exit status. Any exception ends it with one line on stderr and `error`.
enum class Exit {
  ok = 0,
  negative = 1,  // The command worked and its answer is no: a miss, or stale data found.
  error = 2,
};

// One subcommand. Its constructor binds options to its members; main.cpp lists them all.
class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual Exit run() = 0;
  // For the error that ends it, which may come while its options are still being read.
  [[nodiscard]] virtual LogFormat log_format() const { return LogFormat::text; }
};

// An option that takes a duration with its unit, such as `250ms`. Help shows the current value.
CLI::Option* add_duration(CLI::App& app, const std::string& name, Duration& value,
                          const std::string& help);

// Adds --server, --user, --password, --timeout and the --tls options.
void add_server_options(CLI::App& app, client::Options& options);

}  // namespace leasehold::cli
