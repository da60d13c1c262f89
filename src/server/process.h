#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "server/log.h"

// What makes a Unix process a service. Failures throw std::runtime_error with one line for the
// user; what the server can run without is only logged.
namespace leasehold::server {

// Forks, and returns in the child. The parent exits with 0 on detach(), or with 1 if the child ends
// before that, so whoever started it learns whether it serves. Make it before any thread.
class Daemon {
 public:
  Daemon();
  void detach(bool keep_log, const Log& log);

 private:
  int readiness_pipe_ = -1;
};

// Replaces a file in one step, so that whoever waits for it reads it whole. False if it could not.
bool publish_file(const std::string& path, const std::string& text, const Log& log);

// Holds this process's id for as long as it lives.
class PidFile {
 public:
  PidFile(std::string path, const Log& log);
  ~PidFile();
  PidFile(const PidFile&) = delete;
  PidFile& operator=(const PidFile&) = delete;

 private:
  std::string path_;  // Empty if it could not be written.
};

// A user to run as, by name or number.
class Account {
 public:
  explicit Account(const std::string& user);
  // Gives this user the file, unless the path is empty, and then the process.
  void assume(const std::string& socket_path) const;

 private:
  std::string name_;  // Empty for a number with no entry.
  uid_t user_ = 0;
  gid_t group_ = 0;
};

// Takes over the signals that concern a server. Make it before any thread.
class Signals {
 public:
  enum class Order : std::uint8_t { none, reload, stop };

  Signals();
  [[nodiscard]] Order wait(std::chrono::seconds timeout) const;

 private:
  sigset_t awaited_{};
};

void allow_descriptors(std::size_t needed, const Log& log);
void allow_core_dumps(const Log& log);
// Keeps what is mapped now out of swap, from when each page is first touched.
void lock_mapped_memory(const Log& log);

}  // namespace leasehold::server
