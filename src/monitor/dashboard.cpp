#include "monitor/dashboard.h"

#include <memory>

#include "monitor/dashboard_json.h"
#include "monitor/history.h"
#include "page.h"

namespace leasehold::monitor {
namespace {

struct DashboardState {
  void add(const Snapshot& snapshot) {
    history.add(snapshot);
    latest = snapshot;
    json.clear();
  }

  Snapshot latest;
  History history;
  std::string json;  // Of the latest snapshot, once somebody has asked.
};

}  // namespace

void serve_dashboard(AdminServer& admin, const std::string& name,
                     const std::function<Snapshot()>& read,
                     const std::function<Details()>& read_details) {
  const auto state = std::make_shared<DashboardState>();
  state->add(read());
  admin.repeat(std::chrono::seconds{1}, [state, read] { state->add(read()); });
  for (const auto& [path, type, text] : kPageFiles) {
    admin.serve_page(path, type + std::string{"; charset=utf-8"}, [file = text] { return file; });
  }
  admin.serve_page("/dashboard.json", "application/json", [state, name, read_details] {
    if (state->json.empty()) {
      state->json = dashboard_json(name, state->latest, state->history, read_details());
    }
    return state->json;
  });
}

}  // namespace leasehold::monitor
