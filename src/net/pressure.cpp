// How a Loop keeps within its budget. Connections that make progress are only held back; those that
// have stalled are closed.

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "net/loop.h"

namespace leasehold::net {
namespace {

constexpr Time kStallCheckInterval{250};
constexpr Time kStillBeforeReadAhead{20};
constexpr Time kIdleCheckInterval{500};
// Changing how every connection is read is not free, so a shortage lasts at least this long.
constexpr Time kShortestShortage{500};

bool is_writable(int descriptor) {
  pollfd socket{descriptor, POLLOUT};
  return poll(&socket, 1, 0) != 0;
}

// The bytes in one of a socket's queues: SIOCINQ or SIOCOUTQ.
int queued_bytes(int descriptor, unsigned long queue) {
  int bytes = 0;
  return ioctl(descriptor, queue, &bytes) == 0 ? bytes : 0;
}

}  // namespace

// A short reply to a writable socket seldom needs any memory of ours.
bool Loop::begin_turn_if_room(Connection& connection) {
  const bool full = budget_.replies_are_full();
  if (!full && is_writable(connection.descriptor())) return true;
  connection.input_.keep();
  connection.awaited_ = full ? Awaited::memory : Awaited::writable;
  if (!full) connection.kernel_reply_bytes_ = queued_bytes(connection.descriptor(), SIOCOUTQ);
  some_await_memory_ |= full;
  review(connection);
  return false;
}

void Loop::enforce_budget() {
  while (Account* account = budget_.admit_next(now_)) {
    auto& connection = static_cast<Connection&>(*account);
    connection.input_.resize_storage(connection.needed_ + kLargeReadBytes);
    review(connection);
  }
  if (some_await_memory_ && !budget_.replies_are_full()) {
    some_await_memory_ = false;
    for (Connection* connection : connections_) {
      if (connection != nullptr && connection->awaited_ == Awaited::memory) wake(*connection);
    }
  }
  counters_.buffer_bytes.set(budget_.held_bytes());

  if (budget_.tight()) shortage_ends_ = now_ + kShortestShortage;
  if (std::exchange(short_of_memory_, now_ < shortage_ends_) == (now_ < shortage_ends_)) return;
  for (Connection* connection : connections_) {
    if (connection != nullptr) watch(*connection);
  }
}

// Only once both sides have stopped, so that a peer which reads as it writes takes no such memory.
void Loop::consider_reading_ahead(Connection& connection) {
  if (connection.read_ahead_ == nullptr || !connection.blocked_on_peer() ||
      !connection.read_ahead_->has_room() ||
      now_ - connection.last_active() < kStillBeforeReadAhead ||
      queued_bytes(connection.descriptor(), SIOCINQ) == 0) {
    return;
  }
  connection.reads_ahead_ = true;
  review(connection);
}

void Loop::count_read_ahead(Connection& connection, Holdings& holdings) {
  connection.reads_ahead_ = connection.blocked_on_peer() || holdings.input_bytes > kLargeReadBytes;
  holdings.borrows |= connection.reads_ahead_;
  const std::size_t bytes = connection.reads_ahead_ ? std::exchange(holdings.input_bytes, 0) : 0;
  connection.read_ahead_->exchange(std::exchange(connection.read_ahead_bytes_, bytes), bytes);
}

bool Loop::is_in_the_way(const Connection& connection) const {
  return budget_.is_in_the_way(connection, application_is_short_) ||
         (connection.read_ahead_bytes_ > kLargeReadBytes && !connection.read_ahead_->has_room());
}

void Loop::close_stalled() {
  stall_check_at_ = now_ + kStallCheckInterval;
  std::vector<Connection*> in_the_way;
  const std::vector<Account*> holders(budget_.holders().begin(), budget_.holders().end());
  for (Account* holder : holders) {
    auto& connection = static_cast<Connection&>(*holder);
    consider_reading_ahead(connection);
    if (is_in_the_way(connection)) in_the_way.push_back(&connection);
  }
  // A socket is reported writable only once a third of its buffer is free, which may take a slow
  // reader far longer than the stall time-out.
  for (Connection* connection : in_the_way) {
    retry_backlog(*connection);
    if (connection->awaited_ != Awaited::writable) continue;
    const int left = queued_bytes(connection->descriptor(), SIOCOUTQ);
    if (std::exchange(connection->kernel_reply_bytes_, left) != left) note_moved(*connection);
  }
  if (!writes_.empty()) flush();

  for (Connection* connection : in_the_way) {
    if (!Budget::has_stalled(*connection, now_) || connection->scheduled() ||
        !is_in_the_way(*connection) ||
        (!connection->blocked_on_peer() && queued_bytes(connection->descriptor(), SIOCINQ) > 0)) {
      continue;
    }
    counters_.buffer_kicks.add();
    close(*connection, Phase::evicted);
  }
}

void Loop::close_idlers() {
  idle_check_at_ = now_ + kIdleCheckInterval;
  for (Connection* connection : connections_) {
    if (connection == nullptr || connection->closed() || connection->queued() ||
        connection->activity() == Activity::held || connection->awaited_ == Awaited::memory ||
        now_ - connection->last_active() < options_.idle_timeout) {
      continue;
    }
    counters_.idle_kicks.add();
    close(*connection);
  }
}

}  // namespace leasehold::net
