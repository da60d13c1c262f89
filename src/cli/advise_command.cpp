#include "advise_command.h"

#include <algorithm>
#include <iostream>
#include <sstream>

#include "advice/advice.h"
#include "leasehold/client.h"
#include "servers.h"

namespace leasehold::cli {
namespace {

// Advice covers every Redis database, and its commands are meant for database 0.
std::string without_database(const std::string& address) {
  const std::size_t scheme = address.find("://");
  if (scheme == address.npos || address[scheme + 3] == '/') return address;
  return address.substr(0, address.find('/', scheme + 3));
}

advice::Evidence ask_for_evidence(client::Client& server) {
  const std::string& address = server.servers().front();
  const client::ServerStats general = server.stats().front();
  const auto is_new_enough = [](const auto& stat) {
    return stat.first == "guard_possible_stale_sets";
  };
  if (std::ranges::none_of(general.values, is_new_enough)) {
    throw std::runtime_error(address + (client::is_leasehold(general)
                                            ? " runs a leasehold-server too old to give advice"
                                            : " is not a leasehold-server"));
  }
  advice::Evidence evidence = advice::from_stats(server.stats("evidence").front().values);
  evidence.servers = {without_database(address)};
  return evidence;
}

// As a comment in the policy file.
void print_paragraph(const std::string& text, std::string_view indent = "  ") {
  constexpr std::size_t kWidth = 100;
  std::istringstream words{text};
  std::string line;
  for (std::string word; words >> word; line += ' ' + word) {
    if (!line.empty() && line.size() + word.size() >= kWidth) {
      std::cout << std::exchange(line, {}) << '\n';
    }
    if (line.empty()) line = '#' + std::string{indent};
  }
  if (!line.empty()) std::cout << line << '\n';
}

void print_advice(const advice::Advice& advice) {
  for (const advice::Verdict& verdict : advice.verdicts) {
    print_paragraph(verdict.title, "");
    print_paragraph(verdict.evidence + ' ' + verdict.advice);
    if (!verdict.command.empty()) std::cout << "#     " << verdict.command << '\n';
    std::cout << "#\n";
  }
  print_paragraph("What the servers cannot see", "");
  for (const std::string& spot : advice.blind_spots) print_paragraph(spot);
  std::cout << "#\n";
  print_paragraph(advice.policy_changes ? "The advised policy follows. " + advice.how_to_load
                                        : "The policy in force follows. No change is advised.",
                  "");
  if (!advice.flags.empty()) {
    print_paragraph("While the servers hold no sessions, locks or counters, flags do as much:", "");
    std::cout << "#     " << advice.flags << '\n';
  }
  std::cout << '\n' << advice.policy;
}

class AdviseCommand final : public Command {
 public:
  explicit AdviseCommand(CLI::App& app) {
    add_server_options(app, options_);
    app.footer(
        "Prints a whole policy file, with the verdicts as its comments. Exits with 1 when "
        "something\n"
        "is amiss or cannot be judged. Every server must answer.");
  }

  Exit run() override {
    const client::Client fleet{options_};
    std::vector<advice::Evidence> servers(fleet.servers().size());
    const std::string failures = on_each_server(fleet, [&](client::Client& server, std::size_t i) {
      servers[i] = ask_for_evidence(server);
    });
    if (!failures.empty()) throw std::runtime_error(failures);
    const advice::Advice advice = advice::advise(advice::merged(servers));
    print_advice(advice);
    return advice.verdicts.front().is_amiss() ? Exit::negative : Exit::ok;
  }

 private:
  client::Options options_;
};

}  // namespace

std::unique_ptr<Command> advise_command(CLI::App& app) {
  return std::make_unique<AdviseCommand>(app);
}

}  // namespace leasehold::cli
