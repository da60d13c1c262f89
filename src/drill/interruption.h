#pragma once

#include <csignal>

namespace leasehold::drill {

// Holds SIGINT, SIGTERM and SIGHUP back while it lives, so that whatever was made after it is
// cleaned up first; a held signal then ends the process as usual. Make it before any thread.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  // Throws if a signal is being held.
  void check() const;

 private:
  sigset_t held_{};
  sigset_t previous_{};
};

}  // namespace leasehold::drill
