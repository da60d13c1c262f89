#include "probe/shell.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string_view>
#include <system_error>
#include <thread>

namespace leasehold::probe {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

}  // namespace

Shell::Shell(const std::string& command, std::vector<std::string> variables,
             const std::map<int, int>& descriptors) {
  for (char** inherited = environ; *inherited; ++inherited) {
    const std::string_view variable = *inherited;
    const std::string_view name = variable.substr(0, variable.find('='));
    if (name != "LEASEHOLD_KEY" && name != "LEASEHOLD_FLAGS" && name != "LEASEHOLD_SOURCE_FILE") {
      variables.emplace_back(variable);
    }
  }
  std::vector<std::string> arguments{"sh", "-c", command};
  const std::vector<char*> argv = pointers_to(arguments);
  const std::vector<char*> envp = pointers_to(variables);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const auto& [theirs, ours] : descriptors) {
    posix_spawn_file_actions_adddup2(&files, ours, theirs);
  }
  // It gets ordinary signals, whatever this process blocks or ignores.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  const int error = posix_spawn(&child_, "/bin/sh", &files, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run /bin/sh");
}

Shell::~Shell() {
  if (status_) return;
  kill(-child_, SIGKILL);
  waitpid(child_, nullptr, 0);
}

std::optional<int> Shell::await_ending(Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  while (!status_ && std::chrono::steady_clock::now() <= deadline) {
    if (int status = 0; waitpid(child_, &status, WNOHANG) == child_) {
      status_ = status;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }
  return status_;
}

std::string describe_ending(int status) {
  return WIFEXITED(status) ? "exited with " + std::to_string(WEXITSTATUS(status))
                           : "died of signal " + std::to_string(WTERMSIG(status));
}

}  // namespace leasehold::probe
