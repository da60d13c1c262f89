#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "model/clock.h"
#include "monitor/metrics.h"

namespace leasehold::monitor {

// A read-only HTTP server on a thread of its own, which takes no signals. It always serves
// /healthz. Callbacks run on that thread, one at a time; a page that throws is answered with 500.
// Add pages before start(), and destroy the server before whatever its callbacks use.
class AdminServer {
 public:
  // Binds, or throws std::runtime_error with one line for the user. Port 0 takes any free one.
  AdminServer(const std::string& host, std::uint16_t port);
  ~AdminServer();
  AdminServer(const AdminServer&) = delete;
  AdminServer& operator=(const AdminServer&) = delete;

  void serve_metrics(std::function<void(Metrics&)> write);  // At /metrics.
  // /healthz answers 503 with the text that `trouble` returns, unless that is empty.
  void serve_health(std::function<std::string()> trouble);
  void serve_readiness(std::function<std::string()> trouble);  // Likewise, at /readyz.
  // A page for people. On loopback it is refused to a browser that came by another host's name,
  // so that a web site cannot read it by pointing its own name at this machine.
  void serve_page(const std::string& path, const std::string& content_type,
                  std::function<std::string()> render);
  void repeat(Duration interval, std::function<void()> task);  // It must not throw.

  void start();

  [[nodiscard]] const std::string& url() const;  // Like `http://127.0.0.1:9150/`.
  [[nodiscard]] bool on_loopback() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace leasehold::monitor
