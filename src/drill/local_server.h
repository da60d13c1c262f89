#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "drill/interruption.h"

namespace leasehold::drill {

// A cache server on a free loopback port, as a child process. It ends with this object, or with
// this process however that ends. Make it while the process has one thread.
class LocalServer {
 public:
  // Runs `command` with the port as one more argument, and returns once it listens. Otherwise
  // throws std::runtime_error with the last thing that it printed.
  LocalServer(std::vector<std::string> command, const Interruption& interruption);

  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

 private:
  struct Child {
    Child() = default;
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child();
    pid_t id = -1;
  };

  int port_ = 0;
  Child child_;
};

}  // namespace leasehold::drill
