#pragma once

#include <sys/types.h>

#include <cstdio>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/clock.h"

namespace leasehold::probe {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

// A running shell command, in a process group of its own that is killed if it outlives this.
class Shell {
 public:
  // `variables` are NAME=VALUE. `descriptors` gives, for each of the command's, the one of ours
  // that it copies. Throws std::system_error.
  Shell(const std::string& command, std::vector<std::string> variables,
        const std::map<int, int>& descriptors);
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell();

  // Its status as waitpid gives it, or nothing if it is still running after `timeout`.
  [[nodiscard]] std::optional<int> await_ending(Duration timeout);

 private:
  pid_t child_ = 0;
  std::optional<int> status_;
};

// As in "exited with 3".
[[nodiscard]] std::string describe_ending(int status);

}  // namespace leasehold::probe
