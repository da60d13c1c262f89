#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/log.h"
#include "server/config/policy_settings.h"
#include "server/config/settings.h"

namespace leasehold::server {

// All that a command line says. Paths are absolute.
struct Options {
  enum class Action : std::uint8_t { serve, help, version };

  Action action = Action::serve;
  bool named_memcached = false;  // The program was started under that name.
  Settings settings;
  bool evict = true;

  PolicyChanges policy;
  std::string policy_file;
  bool watch_policy_file = false;
  Duration flush_after_stall{0};  // Zero for never.
  bool sasl = false;
  std::string auth_file;  // Empty for no login.

  std::optional<std::uint16_t> admin_port;
  std::string admin_host = "127.0.0.1";

  bool daemon = false;
  std::string pid_file;
  std::string port_file;  // $MEMCACHED_PORT_FILENAME, which may be relative.
  std::string user;
  bool core_dumps = false;
  bool lock_memory = false;

  std::vector<std::string> ignored;  // Options that were given but mean nothing here.
};

// Reads a command line as memcached does, the program's name included. Throws std::runtime_error
// with one line for the user. Not thread-safe.
[[nodiscard]] Options parse_options(std::span<char*> arguments);

// What --log-format says, even in a command line that parse_options refuses. Not thread-safe.
[[nodiscard]] LogFormat log_format_in(std::vector<char*> arguments);

[[nodiscard]] std::string options_help();

}  // namespace leasehold::server
