#include "net/wakers.h"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>

namespace leasehold::net {

Doorbell::Doorbell()
    : event_(checked(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "cannot create an eventfd")) {}

void Doorbell::ring() const { eventfd_write(event_.get(), 1); }

void Doorbell::clear() const {
  eventfd_t rings = 0;
  eventfd_read(event_.get(), &rings);
}

Alarm::Alarm()
    : timer_(checked(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
                     "cannot create a timer")) {}

void Alarm::set(Time deadline, Time now) {
  if (deadline >= deadline_) return;
  deadline_ = deadline;
  const auto delay_ms = std::max(deadline - now, Time{1}).count();  // Zero would disarm it.
  const itimerspec setting{
      .it_value = {.tv_sec = delay_ms / 1000, .tv_nsec = delay_ms % 1000 * 1'000'000}};
  checked(timerfd_settime(timer_.get(), 0, &setting, nullptr), "cannot set a timer");
}

void Alarm::clear() {
  eventfd_t expirations = 0;  // A timerfd reads like an eventfd.
  eventfd_read(timer_.get(), &expirations);
  deadline_ = kNoDeadline;
}

}  // namespace leasehold::net
