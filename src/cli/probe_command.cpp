#include "probe_command.h"

#include <iostream>

#include "base/parse.h"
#include "probe/checks.h"
#include "probe/doubts.h"
#include "probe/report.h"
#include "servers.h"
#include "service.h"

namespace leasehold::cli {
namespace {

class ProbeCommand final : public Command {
 public:
  explicit ProbeCommand(CLI::App& app) {
    app.add_option("--source", source_, "postgresql://... or mysql://USER@HOST/DB, or sqlite:PATH")
        ->type_name("URL");
    add_parsed_list(app, "--check", checks_, "Keys, and the query for their value; repeat for more")
        ->type_name("TEMPLATE=QUERY");
    app.add_option("--compare", command_, "Judges each value: exit 0 same, 1 different")
        ->type_name("COMMAND");
    app.add_option("--comparer", process_, "Runs throughout, and judges values sent to it")
        ->type_name("COMMAND");
    add_duration(app, "--compare-timeout", compare_timeout_, "How long one comparison may take");
    app.add_flag("--all", options_.all, "Check every key once, instead of sampling");
    add_duration(app, "--duration", duration_, "Stop sampling after this long; 0s is never");
    app.add_option("--rate", rate_, "Looks a second: 100, or with --all 0, which is no limit")
        ->type_name("NUMBER");
    app.add_option_function<std::vector<std::string>>(
           "--recheck", [this](const auto& times) { read_rechecks(times); },
           "When to look again; stale if it outlasts the last")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("TIME,...")
        ->default_str("100ms,1s,5s");
    app.add_flag("--repair", options_.repair, "Invalidate the stale keys");
    app.add_flag("--json", json_, "Print the report as JSON");
    service_.add_to(app);
    add_server_options(app, cache_);
    app.footer(
        "Example: --check 'user:{id}=select name from users where id = $1'\n"
        "List the servers themselves, not a proxy. Exits with 0 when clean, 1 when it found stale\n"
        "keys, and 2 on any error, or when there were keys that it could not check.");
  }

  Exit run() override {
    service_.read_config();
    const ServiceLog log{log_format()};
    options_.rate = rate_.value_or(options_.all ? 0 : options_.rate);
    if (duration_ > Duration::zero()) {
      if (options_.all) throw std::invalid_argument("--duration is for sampling, not for --all");
      options_.duration = duration_;
    }
    std::vector<client::Client> servers = connect();
    probe::Checks checks(checks_, source_, make_comparer());
    const client::ProbeReport report = watch(servers, checks, log);

    checks.require_source_up();
    if (options_.all && !report.finished && report.stale_found == 0) {
      throw std::runtime_error("stopped before every key was checked");
    }
    const probe::Doubts doubts = probe::doubts_about(report, checks, servers);
    if (report.checked == 0 && doubts.error) throw std::runtime_error(*doubts.error);
    for (const std::string& warning : doubts.warnings) log.warn(warning);
    std::cout << (json_ ? probe::as_json(report) : probe::as_text(report, has_several_servers()));
    if (doubts.error) log.error(*doubts.error);
    if (report.stale_found > 0) return Exit::negative;
    return doubts.error ? Exit::error : Exit::ok;
  }

  [[nodiscard]] LogFormat log_format() const override { return service_.log_format(); }

 private:
  [[nodiscard]] bool has_several_servers() const { return cache_.servers.size() > 1; }

  // Stock memcached lacks the read that leaves no trace, but has one that leaves recency alone.
  // Redis has neither.
  [[nodiscard]] std::vector<client::Client> connect() const {
    std::vector<client::Client> servers = client::Client(cache_).each_server();
    for (client::Client& server : servers) {
      refuse_proxy(server);
      client::Options options = cache_;
      options.servers = server.servers();
      if (!client::is_leasehold(server.stats().front())) options.strategy = client::Strategy::plain;
      server = client::Client(options);
    }
    return servers;
  }

  [[nodiscard]] std::unique_ptr<probe::Comparer> make_comparer() const {
    if (!command_.empty() && !process_.empty()) {
      throw std::invalid_argument("give --compare or --comparer, not both");
    }
    if (!command_.empty()) return probe::compare_by_command(command_, compare_timeout_);
    return process_.empty() ? nullptr : probe::compare_by_process(process_, compare_timeout_);
  }

  void read_rechecks(const std::vector<std::string>& times) {
    options_.rechecks.clear();
    for (const std::string& text : times) {
      const std::optional<Duration> time = parse_duration(CLI::detail::trim_copy(text));
      if (!time || *time <= (options_.rechecks.empty() ? Duration{} : options_.rechecks.back())) {
        throw CLI::ValidationError("--recheck", "expected rising times, such as 100ms,1s,5s");
      }
      options_.rechecks.push_back(*time);
    }
  }

  client::ProbeReport watch(std::span<client::Client> servers, probe::Checks& checks,
                            const ServiceLog& log) const {
    constexpr int kSecondsBetweenSummaries = 10;
    const StopSignals stop;
    Latest<client::ProbeReport> latest;
    const auto admin = service_.serve(
        {.metrics = [&](monitor::Metrics& out) { probe::write_metrics(latest.get(), out); },
         .stop = stop.token()},
        log);

    client::ProbeOptions options = options_;
    options.prefixes = checks.prefixes();
    options.concerns = std::bind_front(&probe::Checks::fits_any, &checks);
    if (!options.all) {
      options.on_stale = [&](const client::StaleKey& stale) {
        log.finding(probe::describe(stale, has_several_servers()));
      };
    }
    options.on_progress = [&, seconds = 0](const client::ProbeReport& report) mutable {
      checks.require_source_up();
      latest.set(report);
      if (++seconds % kSecondsBetweenSummaries == 0) log.info(probe::one_line_summary(report));
    };
    return client::probe(servers, std::bind_front(&probe::Checks::compare, &checks), options,
                         stop.token());
  }

  std::string source_;
  std::vector<probe::Check> checks_;
  std::string command_;
  std::string process_;
  Duration compare_timeout_ = std::chrono::seconds{10};
  client::ProbeOptions options_;
  client::Options cache_;
  ServiceOptions service_;
  Duration duration_{};
  std::optional<double> rate_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> probe_command(CLI::App& app) {
  return std::make_unique<ProbeCommand>(app);
}

}  // namespace leasehold::cli
