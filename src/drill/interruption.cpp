#include "drill/interruption.h"

#include <stdexcept>

namespace leasehold::drill {

Interruption::Interruption() {
  sigemptyset(&held_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // A blocked signal is kept even if it is ignored, as SIGHUP is under nohup.
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&held_, number);
  }
  pthread_sigmask(SIG_BLOCK, &held_, &previous_);
}

Interruption::~Interruption() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

void Interruption::check() const {
  sigset_t pending{};
  sigpending(&pending);
  sigandset(&pending, &pending, &held_);
  if (sigisemptyset(&pending) == 0) throw std::runtime_error("interrupted");
}

}  // namespace leasehold::drill
