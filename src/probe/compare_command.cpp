#include "probe/compare_command.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <memory>
#include <system_error>
#include <thread>
#include <vector>

namespace leasehold::probe {
namespace {

constexpr int kSourceDescriptor = 3;

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, FileCloser>;

// Unlike a pipe, a file cannot fill up while the command is reading the other one.
File file_holding(std::string_view bytes) {
  File file(fdopen(memfd_create("leasehold-compare", MFD_CLOEXEC), "w+"));
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fseek(file.get(), 0, SEEK_SET) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot pass a value to --compare");
  }
  return file;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

// In a process group of its own, with ordinary signals, and with its output kept out of ours.
pid_t spawn_shell(const std::string& command, std::vector<std::string> variables, std::FILE& input,
                  std::FILE& source) {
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
  posix_spawn_file_actions_adddup2(&files, fileno(&input), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, fileno(&source), kSourceDescriptor);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t child = 0;
  const int error = posix_spawn(&child, "/bin/sh", &files, &attributes, argv.data(), envp.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run --compare");
  return child;
}

int await_ending(pid_t child, Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  int status = 0;
  pid_t ended = 0;
  while ((ended = waitpid(child, &status, WNOHANG)) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(-child, SIGKILL);
      waitpid(child, &status, 0);
      throw std::runtime_error("--compare gave no answer within " +
                               std::to_string(timeout.count()) + " ms");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  if (ended < 0) throw std::system_error(errno, std::generic_category(), "lost track of --compare");
  return status;
}

}  // namespace

client::Verdict CompareCommand::judge(std::string_view key, const client::Entry& cached,
                                      const std::optional<std::string>& expected) const {
  if (key.find('\0') != std::string_view::npos) return client::Verdict::unknown;
  std::vector<std::string> variables{"LEASEHOLD_KEY=" + std::string(key),
                                     "LEASEHOLD_FLAGS=" + std::to_string(cached.flags)};
  if (expected) {
    variables.push_back("LEASEHOLD_SOURCE_FILE=/dev/fd/" + std::to_string(kSourceDescriptor));
  }
  const File input = file_holding(cached.value.value_or(""));
  const File source = file_holding(expected.value_or(""));
  const int status =
      await_ending(spawn_shell(text, std::move(variables), *input, *source), timeout);

  if (WIFEXITED(status) && WEXITSTATUS(status) <= 1) {
    return WEXITSTATUS(status) == 0 ? client::Verdict::same : client::Verdict::different;
  }
  throw std::runtime_error("--compare must exit with 0 (same) or 1 (different), but " +
                           (WIFEXITED(status)
                                ? "exited with " + std::to_string(WEXITSTATUS(status))
                                : "died of signal " + std::to_string(WTERMSIG(status))));
}

}  // namespace leasehold::probe
