#include "service.h"

#include <csignal>
#include <ctime>
#include <iomanip>
#include <sstream>

#include "base/log.h"
#include "settings_file.h"

namespace leasehold::cli {

void log_message(const std::string& text) {
  const std::time_t now = std::time(nullptr);
  std::tm utc{};
  gmtime_r(&now, &utc);
  const std::string stamp = (std::ostringstream{} << std::put_time(&utc, "%FT%TZ")).str();
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) log_line(stamp, line);
}

StopSignals::StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  listener_ = std::jthread([this, signals](const std::stop_token& closing) {
    const timespec patience{.tv_nsec = 20'000'000};
    while (!closing.stop_requested()) {
      const int received = sigtimedwait(&signals, nullptr, &patience);
      if (received < 0 || stop_.request_stop()) continue;
      pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
      std::raise(received);
    }
  });
}

void ServiceOptions::add_to(CLI::App& app) {
  app_ = &app;
  app.add_option("--config", config_, "Read any other option from this TOML file")
      ->type_name("FILE")
      ->configurable(false);
  app.add_option("--admin-port", port_, "Serve /metrics and /healthz on this port")
      ->type_name("PORT");
  app.add_option("--admin-listen", host_, "The address to serve them on")
      ->type_name("HOST")
      ->capture_default_str();
}

void ServiceOptions::read_config() {
  if (!config_.empty()) apply_settings_file(*app_, config_);
}

std::unique_ptr<monitor::AdminServer> ServiceOptions::serve(
    std::function<void(monitor::Metrics&)> metrics, std::function<std::string()> trouble) const {
  if (!port_) return nullptr;
  auto admin = std::make_unique<monitor::AdminServer>(host_, *port_);
  admin->serve_metrics(std::move(metrics));
  if (trouble) admin->serve_health(std::move(trouble));
  admin->start();
  log_message("serving " + admin->url() + "metrics");
  return admin;
}

}  // namespace leasehold::cli
