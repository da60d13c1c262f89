#include "servers.h"

#include <future>
#include <vector>

#include "base/parse.h"

namespace leasehold::cli {

void add_placement(CLI::App& app, follow::Placement& placement) {
  const auto read = [&placement](const std::string& text) {
    const bool ketama = equal_ignoring_case(text, "ketama");
    if (!ketama && !equal_ignoring_case(text, "all")) {
      throw CLI::ValidationError("--placement", "'" + text + "' is neither all nor ketama");
    }
    placement = ketama ? follow::Placement::ketama : follow::Placement::all;
  };
  app.add_option_function<std::string>("--placement", read,
                                       "Send a key to all servers, or to one by ketama")
      ->type_name("all|ketama")
      ->default_str("all");
}

void refuse_proxy(client::Client& cache) { (void)cache.restarts(); }

void run_detecting_proxy(client::Client& cache, const std::function<void()>& work) {
  try {
    work();
  } catch (const client::Unavailable& error) {
    if (std::string_view(error.what()).ends_with("closed the connection")) refuse_proxy(cache);
    throw;
  }
}

std::string on_each_server(const client::Client& fleet,
                           const std::function<void(client::Client&, std::size_t)>& work) {
  std::vector<client::Client> servers = fleet.each_server();
  std::vector<std::future<void>> outcomes;
  outcomes.reserve(servers.size());
  for (std::size_t i = 0; i < servers.size(); ++i) {
    outcomes.push_back(std::async(std::launch::async, [&, i] {
      run_detecting_proxy(servers[i], [&] { work(servers[i], i); });
    }));
  }
  std::string failures;
  for (std::future<void>& outcome : outcomes) {
    try {
      outcome.get();
    } catch (const client::Error& error) {
      failures.append(failures.empty() ? "" : "; ").append(error.what());
    }
  }
  return failures;
}

}  // namespace leasehold::cli
