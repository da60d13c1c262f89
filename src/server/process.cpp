#include "server/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "base/parse.h"

namespace leasehold::server {
namespace {

std::system_error failed_to(const std::string& what) {
  return {errno, std::generic_category(), "cannot " + what};
}

}  // namespace

Daemon::Daemon() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw failed_to("start a daemon");
  const pid_t child = fork();
  if (child < 0) throw failed_to("start a daemon");
  if (child > 0) {
    close(ends[1]);
    char ready = 0;
    _exit(read(ends[0], &ready, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  close(ends[0]);
  readiness_pipe_ = ends[1];
  setsid();
}

void Daemon::detach(bool keep_log, const Log& log) {
  const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (nowhere < 0 || chdir("/") != 0) throw failed_to("start a daemon");
  dup2(nowhere, STDIN_FILENO);
  dup2(nowhere, STDOUT_FILENO);
  if (!keep_log) dup2(nowhere, STDERR_FILENO);
  close(nowhere);
  if (write(readiness_pipe_, "", 1) != 1) log.warn(failed_to("report readiness").what());
  close(readiness_pipe_);
}

bool publish_file(const std::string& path, const std::string& text, const Log& log) {
  // Root may be writing into a folder of the service's user, so whatever is there is not followed.
  const std::string draft = fmt::format("{}.{}", path, getpid());
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  const bool written = file >= 0 && dprintf(file, "%s", text.c_str()) > 0 &&
                       rename(draft.c_str(), path.c_str()) == 0;
  if (!written) {
    log.warn(fmt::format("warning: {}", failed_to("write " + path).what()));
    if (file >= 0) unlink(draft.c_str());
  }
  if (file >= 0) close(file);
  return written;
}

PidFile::PidFile(std::string path, const Log& log) {
  if (publish_file(path, fmt::format("{}\n", getpid()), log)) path_ = std::move(path);
}

PidFile::~PidFile() {
  if (!path_.empty()) unlink(path_.c_str());
}

Account::Account(const std::string& user) {
  const auto number = parse_number<uid_t>(user);
  const passwd* entry = getpwnam(user.c_str());
  if (entry == nullptr && number) entry = getpwuid(*number);
  if (entry != nullptr) {
    name_ = entry->pw_name;
    user_ = entry->pw_uid;
    group_ = entry->pw_gid;
  } else if (number) {
    user_ = group_ = *number;
  } else {
    throw std::runtime_error(fmt::format("-u: there is no user '{}'", user));
  }
}

void Account::assume(const std::string& socket_path) const {
  if (user_ == 0) return;
  if ((!socket_path.empty() && lchown(socket_path.c_str(), user_, group_) != 0) ||
      (name_.empty() ? setgroups(0, nullptr) : initgroups(name_.c_str(), group_)) != 0 ||
      setgid(group_) != 0 || setuid(user_) != 0) {
    throw failed_to(fmt::format("become user {}", user_));
  }
}

Signals::Signals() {
  std::signal(SIGPIPE, SIG_IGN);
  sigemptyset(&awaited_);
  // SIGUSR1 is memcached's graceful stop.
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR1}) sigaddset(&awaited_, number);
  pthread_sigmask(SIG_BLOCK, &awaited_, nullptr);
}

Signals::Order Signals::wait(std::chrono::seconds timeout) const {
  const timespec patience{.tv_sec = timeout.count()};
  const int number = sigtimedwait(&awaited_, nullptr, &patience);
  if (number < 0) return Order::none;
  return number == SIGHUP ? Order::reload : Order::stop;
}

void allow_descriptors(std::size_t needed, const Log& log) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_cur >= needed) return;
  limit.rlim_cur = std::min<rlim_t>(needed, limit.rlim_max);
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur < needed) {
    log.warn(fmt::format("warning: -c needs {} file descriptors, but `ulimit -Hn` allows {}",
                         needed, limit.rlim_max));
  }
}

void allow_core_dumps(const Log& log) {
  rlimit limit{};
  getrlimit(RLIMIT_CORE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (setrlimit(RLIMIT_CORE, &limit) != 0 || limit.rlim_max == 0) {
    log.warn("warning: -r has no effect, since `ulimit -Hc` forbids core files");
  }
}

void lock_mapped_memory(const Log& log) {
  if (mlockall(MCL_CURRENT | MCL_ONFAULT) != 0) {
    log.warn(fmt::format("warning: {}; raise `ulimit -l`", failed_to("lock memory").what()));
  }
}

}  // namespace leasehold::server
