#pragma once

#include <poll.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "base/descriptor.h"
#include "net/budget.h"
#include "net/buffers.h"
#include "net/driver.h"
#include "net/published.h"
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
  // `tls` may be null.
  Connection(Descriptor socket, const TlsContext* tls)
      : socket_(std::move(socket)),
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
  [[nodiscard]] bool closed() const { return closed_; }
  // It was closed because it had stalled, holding memory that others needed.
  [[nodiscard]] bool evicted() const { return evicted_; }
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

  Descriptor socket_;
  Interest interest_;
  Awaited awaited_ = Awaited::input;
  bool sends_long_values_ = false;  // So it is read in sips, and they are not copied twice.
  bool scheduled_ = false;
  bool woken_ = false;  // Is owed a turn, even if a backlog keeps it from being scheduled.
  bool ended_ = false;
  bool held_ = false;
  bool borrows_ = false;
  bool sending_ = false;          // Has a send in the loop's next batch.
  bool tls_awaits_room_ = false;  // The handshake could not write.
  bool closing_ = false;          // Once everything is sent.
  bool closed_ = false;
  bool evicted_ = false;
  int kernel_reply_bytes_ = 0;  // As last seen, while it awaits a writable socket.
  Published<Activity> activity_;
  Published<Time> last_active_;
  std::size_t needed_ = 1;  // Bytes of input that earn the next turn.
  Input input_;
  std::unique_ptr<Backlog> backlog_;
  std::unique_ptr<TlsStream> tls_;
};

}  // namespace leasehold::net
