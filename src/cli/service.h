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
#include "service_log.h"

// What the commands that run until stopped have in common.
namespace leasehold::cli {

// Turns the first SIGINT or SIGTERM into a stop request; a second ends the process as usual.
// Make it before any other thread that takes signals.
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

// What a command's admin port tells. Each is called on that port's thread.
struct AdminPages {
  std::function<void(monitor::Metrics&)> metrics;
  std::function<std::string()> trouble = [] { return std::string{}; };  // Fails /healthz.
  std::function<bool()> has_started = [] { return true; };
  std::stop_token stop;  // /readyz passes from the start until this.
};

// --config, --log-format, --admin-port and --admin-listen.
class ServiceOptions {
 public:
  void add_to(CLI::App& app);

  // Call before using any option of the command.
  void read_config();

  [[nodiscard]] LogFormat log_format() const { return log_format_; }

  // Null without --admin-port.
  [[nodiscard]] std::unique_ptr<monitor::AdminServer> serve(const AdminPages& pages,
                                                            const ServiceLog& log) const;

 private:
  CLI::App* app_ = nullptr;
  std::string config_;
  LogFormat log_format_ = LogFormat::text;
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
