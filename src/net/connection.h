#pragma once

#include <poll.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "base/descriptor.h"
#include "base/published.h"
#include "net/budget.h"
#include "net/buffers.h"
#include "net/driver.h"
#include "net/read_ahead.h"
#include "net/tls.h"

namespace leasehold::net {

enum class Activity : std::uint8_t {
  idle,
  receiving,  // Part of a request has come.
  sending,    // The peer is not taking its replies as fast as they come.
  held,       // The peer is waiting for the application, so the connection is not idle.
};

// What earns a connection its next turn, besides Loop::wake.
enum class Awaited : std::uint8_t {
  input,     // As much as TurnEnd::needed, or the end of it.
  readable,  // Bytes for Loop::read.
  nothing,   // The application holds it back.
  // The loop holds it back, for want of memory for replies.
  writable,
  memory,
};

// An accepted socket. The application owns it, usually as a base of its own state, and a Loop
// drives it.
class Connection : private Account {
 public:
  // Either may be null. With no `read_ahead`, its peer must read while it writes.
  Connection(Descriptor socket, const TlsContext* tls, ReadAheadBudget* read_ahead = nullptr)
      : socket_(std::move(socket)),
        read_ahead_(read_ahead),
        tls_(tls != nullptr ? std::make_unique<TlsStream>(*tls, socket_.get()) : nullptr) {}

  // Valid until the end of the connection's turn.
  [[nodiscard]] std::string_view input() const { return input_.bytes(); }
  // No more input will come.
  [[nodiscard]] bool ended() const { return ended_; }
  // Asks the kernel whether the end of the input has come, even behind bytes that are unread.
  [[nodiscard]] bool peer_has_hung_up() const {
    pollfd socket{descriptor(), POLLRDHUP};
    return poll(&socket, 1, 0) > 0;
  }
  // Nothing more can be sent: this is the last turn, and the application must remove it.
  [[nodiscard]] bool closed() const { return phase_ >= Phase::closed; }
  // It was closed because it had stalled, holding memory that others needed.
  [[nodiscard]] bool evicted() const { return phase_ == Phase::evicted; }
  // Whether its input was being kept because its peer took no replies.
  [[nodiscard]] bool read_ahead() const { return reads_ahead_; }
  // Why the TLS handshake failed, if it did.
  [[nodiscard]] const char* handshake_failure() const {
    return tls_ && !tls_->established() ? tls_->failure() : nullptr;
  }

  // Any thread may call these.
  [[nodiscard]] int descriptor() const { return socket_.get(); }
  [[nodiscard]] Activity activity() const { return activity_.get(); }
  [[nodiscard]] Time last_active() const { return last_active_.get(); }

 private:
  friend class Loop;

  // The life cycle. The last two are final.
  enum class Phase : std::uint8_t {
    open,
    closing,  // Input is dropped, and it is closed once everything is sent.
    closed,
    evicted,
  };

  enum class NextTurn : std::uint8_t {
    none,
    after_backlog,  // It is owed one, but its peer must first take the backlog.
    scheduled,      // It is in the loop's next round, and has no backlog.
  };

  [[nodiscard]] bool scheduled() const { return next_turn_ == NextTurn::scheduled; }
  [[nodiscard]] bool tls_awaits_writable() const { return tls_ && tls_->awaits_writable(); }

  [[nodiscard]] bool blocked_on_peer() const { return backlog_ || awaited_ == Awaited::writable; }

  Descriptor socket_;
  Interest interest_;
  Phase phase_ = Phase::open;
  NextTurn next_turn_ = NextTurn::none;
  Awaited awaited_ = Awaited::input;

  // Each of these is independent of the states above, and of the others.
  bool ended_ = false;
  bool send_queued_ = false;        // It has a send in the loop's next batch.
  bool held_ = false;               // As the last TurnEnd said.
  bool borrows_ = false;            // Likewise.
  bool sends_long_values_ = false;  // Small reads then keep them from being copied twice.
  bool reads_ahead_ = false;  // Its input then counts in read_ahead_, and not in the loop's Budget.

  ReadAheadBudget* const read_ahead_;
  std::size_t read_ahead_bytes_ = 0;
  int kernel_reply_bytes_ = 0;  // As last seen, while it awaits a writable socket.
  Published<Activity> activity_;
  Published<Time> last_active_;
  std::size_t needed_ = 1;  // Bytes of input that earn the next turn.
  Input input_;
  std::unique_ptr<Backlog> backlog_;
  std::unique_ptr<TlsStream> tls_;
};

}  // namespace leasehold::net
