#include "stderr_capture.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <string>
#include <utility>

namespace leasehold::cli {

StderrCapture::StderrCapture(OnLine on_line) : on_line_(std::move(on_line)) {
  constexpr const char* kFailure = "cannot capture standard error";
  real_stderr_.reset(fdopen(checked(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), kFailure), "w"));
  if (!real_stderr_) throw std::system_error(errno, std::generic_category(), kFailure);
  std::setvbuf(real_stderr(), nullptr, _IONBF, 0);
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), kFailure);
  captured_ = Descriptor{ends[0]};
  const Descriptor write_end{ends[1]};

  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous);
  thread_ = std::jthread([this](const std::stop_token& closing) { relay(closing); });
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  checked(dup2(write_end.get(), STDERR_FILENO), kFailure);
}

StderrCapture::~StderrCapture() { dup2(fileno(real_stderr()), STDERR_FILENO); }

void StderrCapture::relay(const std::stop_token& closing) const {
  constexpr int kPatienceMs = 100;
  constexpr std::size_t kLongestLine = 8192;
  constexpr std::size_t kPipeBytes = 65536;
  std::string bytes(kPipeBytes, '\0');
  std::string line;
  // A child's child may hold the pipe open, so closing allows one more read, which empties it.
  for (bool last = false; !last;) {
    last = closing.stop_requested();
    pollfd readable{captured_.get(), POLLIN};
    if (poll(&readable, 1, last ? 0 : kPatienceMs) <= 0) continue;
    const ssize_t count = read(captured_.get(), bytes.data(), bytes.size());
    if (count <= 0) break;
    for (const char byte : std::string_view{bytes}.substr(0, count)) {
      if (byte != '\n') line += byte;
      if (byte == '\n' ? !line.empty() : line.size() == kLongestLine) {
        on_line_(real_stderr(), std::exchange(line, {}));
      }
    }
  }
  if (!line.empty()) on_line_(real_stderr(), line);
}

}  // namespace leasehold::cli
