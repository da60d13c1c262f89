#include "service.h"

#include <csignal>
#include <ctime>

#include "base/parse.h"
#include "settings_file.h"

namespace leasehold::cli {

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
  const auto read_format = [this](const std::string& name) {
    const bool json = equal_ignoring_case(name, "json");
    if (!json && !equal_ignoring_case(name, "text")) {
      throw CLI::ValidationError("--log-format", "expected text or json, not '" + name + "'");
    }
    log_format_ = json ? LogFormat::json : LogFormat::text;
  };
  app.add_option_function<std::string>("--log-format", read_format,
                                       "text, or json for one object a line")
      ->type_name("NAME")
      ->default_str("text")
      ->trigger_on_parse();  // Before another option can be refused.
  app.add_option("--admin-port", port_, "Serve /metrics, /healthz and /readyz on this port")
      ->type_name("PORT");
  app.add_option("--admin-listen", host_, "The address to serve them on")
      ->type_name("HOST")
      ->capture_default_str();
}

void ServiceOptions::read_config() {
  if (!config_.empty()) apply_settings_file(*app_, config_);
}

std::unique_ptr<monitor::AdminServer> ServiceOptions::serve(const AdminPages& pages,
                                                            const ServiceLog& log) const {
  if (!port_) return nullptr;
  auto admin = std::make_unique<monitor::AdminServer>(host_, *port_);
  admin->serve_metrics(pages.metrics);
  admin->serve_health(pages.trouble);
  admin->serve_readiness([pages]() -> std::string {
    if (pages.stop.stop_requested()) return "stopping";
    return pages.has_started() ? "" : "starting";
  });
  admin->start();
  log.info("serving " + admin->url() + "metrics");
  return admin;
}

}  // namespace leasehold::cli
