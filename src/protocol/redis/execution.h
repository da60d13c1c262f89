#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cache/transaction.h"
#include "protocol/output.h"
#include "protocol/redis/client_state.h"
#include "protocol/redis/errors.h"
#include "protocol/redis/statistics.h"

namespace leasehold::redis {

// What a worker brings to a client's turn.
struct Turn {
  cache::Context& context;
  Statistics& statistics;
  protocol::Output& output;
  bool may_park = false;           // False when another request is behind this one.
  bool output_is_bounded = false;  // By its owner, so that no reply needs a claim.
};

// How far a request has got.
struct Progress {
  enum class State : std::uint8_t {
    answered,
    closing,  // Answered, and the last.
    // The rest need Client::resume.
    parked,     // On a wake-up, on more input, or at `resume_at`.
    deferred,   // At `resume_at`, for want of memory.
    listing,    // Once others have had a turn.
    reading,    // With `needed` bytes of input.
    uploading,  // When the socket has more.
  };

  State state = State::answered;
  std::uint32_t needed = 1;
  Instant resume_at = kNever;

  [[nodiscard]] bool finished() const { return state <= State::closing; }
};

// One attempt at a request: a command, or all those of an EXEC. It holds their locks, if they need
// any, and decides where their reply goes.
class Execution {
 public:
  Execution(ClientState& state, const Turn& given) : client(state), turn(given) {}

  [[nodiscard]] Reply reply() const {
    return {long_reply_ ? *long_reply_ : turn.output, client.profile.resp.get(), copies_values_};
  }
  void reply_with(const CommandError& error) const {
    turn.statistics.error_replies.add();
    reply().error(error.text());
  }

  // Each of the next three is false if the request must wait, and has then set `progress`. Each
  // throws CommandError if it can never be done.

  // Counts more memory in the client's claim.
  [[nodiscard]] bool claim(std::size_t bytes,
                           RequestMemory::Step step = RequestMemory::Step::one_of_many);
  // Call before writing a reply that may be long. Such a reply is not left in the worker's buffer,
  // where it would keep other connections from theirs.
  [[nodiscard]] bool reserve_reply(std::size_t bytes);
  // Begins the transaction, and reserves for the values that it returns and `more_reply_bytes`.
  // Without room for its writes it calls `fail_writes`, and throws.
  [[nodiscard]] bool lock(std::span<const cache::Declaration> declarations, cache::Reach reach,
                          std::size_t more_reply_bytes, const std::function<void()>& fail_writes);
  [[nodiscard]] cache::Transaction* transaction() const { return transaction_.get(); }
  void unlock() { transaction_.reset(); }

  // The rest of the reply, whose memory is in the claim.
  void continue_reply(protocol::Output rest) {
    long_reply_ = std::make_unique<protocol::Output>(std::move(rest));
  }
  // Call once it is answered.
  void finish() {
    unlock();
    if (long_reply_) send_long_reply();
  }

  ClientState& client;
  const Turn& turn;
  Progress progress;

 private:
  void send_long_reply();

  std::unique_ptr<cache::Transaction> transaction_;
  std::unique_ptr<protocol::Output> long_reply_;
  // A shared value that a later write replaced would hold the cache's memory, unreserved.
  bool copies_values_ = false;
};

}  // namespace leasehold::redis
