#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "command.h"
#include "monitor/admin_server.h"

// What the commands that run until stopped have in common.
namespace leasehold::cli {

// One line on standard error for each line of `text`, after the time in UTC.
void log_message(const std::string& text);

// Turns the first SIGINT or SIGTERM into a stop request; a second ends the process as usual.
// Make it before any other thread.
class StopSignals {
 public:
  StopSignals();
  [[nodiscard]] std::stop_token token() const { return stop_.get_token(); }

 private:
  std::stop_source stop_;
  std::jthread listener_;
};

// A value that one thread replaces and another reads.
template <class Value>
class Latest {
 public:
  void set(const Value& value) {
    const std::scoped_lock lock(mutex_);
    value_ = value;
  }
  [[nodiscard]] Value get() const {
    const std::scoped_lock lock(mutex_);
    return value_;
  }

 private:
  mutable std::mutex mutex_;
  Value value_;
};

// --config, --admin-port and --admin-listen.
class ServiceOptions {
 public:
  void add_to(CLI::App& app);

  // Call before using any option of the command.
  void read_config();

  // Null without --admin-port. `trouble` may be empty.
  [[nodiscard]] std::unique_ptr<monitor::AdminServer> serve(
      std::function<void(monitor::Metrics&)> metrics, std::function<std::string()> trouble) const;

 private:
  CLI::App* app_ = nullptr;
  std::string config_;
  std::optional<std::uint16_t> port_;
  std::string host_ = "127.0.0.1";
};

// A repeatable option whose values are read by Parsed::parse.
template <class Parsed>
CLI::Option* add_parsed_list(CLI::App& app, const std::string& name, std::vector<Parsed>& values,
                             const std::string& help) {
  const auto read = [&values](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) values.push_back(Parsed::parse(text));
  };
  return app.add_option_function<std::vector<std::string>>(name, read, help)
      ->allow_extra_args(false);
}

}  // namespace leasehold::cli
