#include "server/service.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <random>

#include "base/file_watch.h"
#include "cache/cache.h"
#include "monitor/admin_server.h"
#include "monitor/policy_warnings.h"
#include "server/config/credentials.h"
#include "server/config/policy_file.h"
#include "server/process.h"
#include "server/serving/server.h"
#include "server/stats/admin_pages.h"
#include "server/stats/incident_log.h"
#include "server/stats/redis_info.h"
#include "server/stats/stats.h"

namespace leasehold::server {
namespace {

constexpr std::size_t kAdminDescriptors = 80;
constexpr std::chrono::seconds kWatchInterval{1};

std::string comma_separated(const std::vector<std::string>& words) {
  std::string list;
  for (const std::string& word : words) list += (list.empty() ? "" : ", ") + word;
  return list;
}

cache::CacheOptions cache_options(const Options& options) {
  std::random_device entropy;
  return {.memory_bytes = options.settings.memory_bytes,
          .max_item_bytes = options.settings.max_item_bytes,
          .threads = options.settings.threads,
          .evict = options.evict,
          .seed = std::uniform_int_distribution<std::uint64_t>{}(entropy),
          .flush_after_stall = options.flush_after_stall};
}

std::optional<FileWatch> policy_watch(const Options& options) {
  if (!options.watch_policy_file) return std::nullopt;
  return FileWatch{options.policy_file};
}

// The parts of a server, in the order in which they may start.
class Service {
 public:
  // Reads every file and binds every port, so it is all that needs root.
  Service(const Options& options, const Log& log)
      : options_(options),
        log_(log),
        policy_watch_(policy_watch(options)),
        cache_(cache_options(options), read_policies(), clock_.now()),
        server_(options.settings, cache_, clock_) {
    if (!options.auth_file.empty()) credentials_.load(options.auth_file);
    if (options.admin_port) admin_.emplace(options.admin_host, *options.admin_port);
  }

  void start() {
    const Observed observed{options_, cache_, server_, clock_, failed_reloads_};
    server_.start(hooks(observed));
    if (admin_) {
      add_admin_pages(*admin_, observed);
      admin_->serve_readiness([this] { return server_.why_not_ready(); });
      admin_->start();
    }
    announce();
  }

  // The admin port goes on answering meanwhile, so that /readyz can tell of it.
  void stop() { server_.stop(); }

  // In the format of memcached's MEMCACHED_PORT_FILENAME.
  [[nodiscard]] std::string port_lines() const {
    std::string lines;
    for (const std::string& address : server_.addresses()) {
      lines += fmt::format("TCP {}: {}\n", address.starts_with('[') ? "INET6" : "INET",
                           address.substr(address.rfind(':') + 1));
    }
    return lines;
  }

  void reload() {
    if (policy_watch_) policy_watch_->catch_up();
    if (!options_.policy_file.empty()) reload_policy([&] { return read_policies(); });
    if (!options_.auth_file.empty()) {
      reload_or_keep("logins", [&] { credentials_.load(options_.auth_file); });
    }
    if (options_.settings.tls) reload_or_keep("certificates", [&] { server_.reload_tls(); });
  }

  void reload_policy_if_changed() {
    if (!policy_watch_ || !policy_watch_->poll()) return;
    reload_policy([&] { return policy_watch_->load_change([&] { return read_policies(); }); });
  }

 private:
  [[nodiscard]] Policies read_policies() const {
    return load_policies(options_.policy_file, options_.policy);
  }

  // Every reload of the policy comes here, whatever its cause.
  void reload_policy(const std::function<Policies()>& read) {
    reload_or_keep("policy", [&] {
      cache_.set_policies(read());
      warn_of_policy();
    });
  }

  void reload_or_keep(const std::string& what, const std::function<void()>& load) {
    try {
      load();
      failed_reloads_.note_success(what);
      log_.info(fmt::format("reloaded the {}", what));
    } catch (const std::exception& error) {
      failed_reloads_.note_failure(what, error.what());
      log_.error(fmt::format("{}; keeping the old {}", error.what(), what));
    }
  }

  Hooks hooks(const Observed& observed) {
    Hooks hooks;
    hooks.stats = [observed](std::string_view group) { return stats_group(observed, group); };
    hooks.redis_info = [observed](redis::Words sections) { return redis_info(observed, sections); };
    hooks.redis_config = [observed] { return redis_config(observed); };
    if (!options_.auth_file.empty()) {
      hooks.login = [this](std::string_view user, std::string_view password) {
        return credentials_.accepts(user, password);
      };
    }
    hooks.incident = [this](const Incident& incident) {
      if (const auto line = incidents_.line_for(incident, clock_.now().at)) {
        log_.write(incident.stopped ? LogLevel::info : LogLevel::warning, *line);
      }
    };
    hooks.warn = [this](std::string_view line) { log_.warn(line); };
    return hooks;
  }

  void warn_of_policy() const {
    if (const auto warning = monitor::blanket_warning(*cache_.policies())) log_.warn(*warning);
  }

  void announce() const {
    warn_of_policy();
    if (!options_.ignored.empty()) {
      log_.warn("ignoring options that mean nothing here: " + comma_separated(options_.ignored));
    }
    if (server_.serves_plaintext_beyond_loopback() && options_.auth_file.empty()) {
      log_.warn(
          "warning: listening beyond loopback with neither login (-Y) nor TLS (-Z): whoever can "
          "reach the port can read and change every key");
    }
    const Settings& settings = options_.settings;
    if (settings.tls && settings.tls->authorities.empty() &&
        std::ranges::count(settings.addresses, ListenTls::mutual, &ListenAddress::tls) > 0) {
      log_.warn("warning: an mtls: address refuses every client without -o ssl_ca_cert=FILE");
    }
    if (admin_ && !admin_->on_loopback()) {
      log_.warn("warning: the dashboard shows keys and client addresses, and asks for no login");
    }
    if (admin_) log_.info("dashboard and metrics at " + admin_->url());
    if (!settings.redis_addresses.empty())
      log_.info("Redis protocol at " + comma_separated(server_.redis_addresses()));
    log_.info(fmt::format("listening on {} (version {}, {} MiB, {} threads, {}, guard {})",
                          comma_separated(server_.addresses()), LEASEHOLD_VERSION,
                          options_.settings.memory_bytes >> 20, options_.settings.threads,
                          server_.io_backend(), to_string(cache_.policies()->defaults().guard)));
  }

  const Options& options_;
  const Log& log_;
  std::optional<FileWatch> policy_watch_;
  Clock clock_;
  Credentials credentials_;
  IncidentLog incidents_;
  FailedReloads failed_reloads_;
  cache::Cache cache_;
  Server server_;
  std::optional<monitor::AdminServer> admin_;
};

}  // namespace

void run_service(const Options& options, const Log& log) {
  std::optional<Account> account;
  if (!options.user.empty() && geteuid() == 0) account.emplace(options.user);
  std::optional<Daemon> daemon;
  if (options.daemon) daemon.emplace();
  const Signals signals;
  allow_descriptors(
      Server::descriptors_needed(options.settings) + (options.admin_port ? kAdminDescriptors : 0),
      log);
  if (options.core_dumps) allow_core_dumps(log);

  std::optional<PidFile> pid_file;  // Goes only after the ports are free again.
  Service service{options, log};
  if (options.lock_memory) lock_mapped_memory(log);
  if (!options.pid_file.empty()) pid_file.emplace(options.pid_file, log);
  if (!options.port_file.empty()) publish_file(options.port_file, service.port_lines(), log);
  if (account) account->assume(options.settings.unix_path);
  service.start();
  if (daemon) daemon->detach(options.settings.verbosity > 0, log);
  while (true) {
    switch (signals.wait(kWatchInterval)) {
      case Signals::Order::none:
        service.reload_policy_if_changed();
        break;
      case Signals::Order::reload:
        service.reload();
        break;
      case Signals::Order::stop:
        return service.stop();
    }
  }
}

}  // namespace leasehold::server
