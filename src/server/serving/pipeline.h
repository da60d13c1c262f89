#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "cache/cache.h"
#include "net/loop.h"
#include "protocol/memcached/parser.h"
#include "protocol/memcached/request.h"
#include "protocol/output.h"
#include "protocol/redis/parser.h"
#include "server/serving/dispatcher.h"
#include "server/serving/session.h"
#include "server/serving/shared_state.h"

namespace leasehold::server {

// Takes one round's requests from bytes to replies. It parses ahead, across connections, so that
// the cache misses of a whole batch overlap, and then executes in order.
class Pipeline {
 public:
  Pipeline(const cache::Cache& cache, Dispatcher& dispatcher, net::Loop& loop,
           WorkerCounters& counters)
      : cache_(cache), dispatcher_(dispatcher), loop_(loop), counters_(counters) {}

  // Gives a session its turn, which may not be over until finish_round().
  void serve(Session& session);
  // Ends every turn. The replies are left for the loop's next wait to send.
  void finish_round();
  // Call once they have been sent.
  void forget_replies();
  // From now on nothing parks, and each session is closed after its next turn.
  void wind_down() { winding_down_ = true; }

 private:
  static constexpr std::size_t kBatchSize = cache::kBatchSize;
  // A turn ends after this many requests, or once it has written this much.
  static constexpr unsigned kRequestsPerTurn = 256;
  static constexpr std::size_t kBytesPerTurn = std::size_t{256} << 10;
  static constexpr std::size_t kCopiedBytesPerTurn = std::size_t{64} << 10;
  static constexpr std::size_t kCopiedBytesWhenShortOfMemory = 4096;
  // Replies are sent before the end of the round once they fill this much of the buffer.
  static constexpr std::size_t kFlushBytes = std::size_t{128} << 10;

  struct Turn {
    Session* session;
    // Where to parse again from: the turn's start, or the end of its latest pending request.
    memcached::Parser parser_at_start;
    std::size_t consumed_at_start = 0;
    net::TurnEnd end;
    unsigned executed = 0;
    bool halted = false;  // The requests parsed beyond those executed are put back.
    std::size_t reply_bytes = 0;
  };

  struct Slot {
    memcached::Request request;
    std::size_t key = 0;  // In keys_, if it has one.
    std::size_t turn = 0;
    bool may_park = false;
    redis::Request redis_request;  // Instead of `request`, on the Redis port.
  };

  [[nodiscard]] bool may_park(const Session& session, std::string_view behind) const {
    return behind.empty() && !session.ended() && !winding_down_;
  }
  [[nodiscard]] std::size_t copied_bytes() const {
    return output_.size() - output_.referred_bytes();
  }

  // Goes on with the session's pending request. True once it is answered.
  [[nodiscard]] bool resume(std::size_t turn);
  template <bool kRedis>
  void parse(Session& session, std::size_t turn);
  // Each puts its key, if any, in keys_, and says whether the request goes on in the input.
  [[nodiscard]] bool prepare_memcached(Slot& slot);
  [[nodiscard]] bool prepare_redis(const Session& session, Slot& slot);
  void execute_batch();
  [[nodiscard]] bool turn_wrote_enough() const;
  // Concludes the turns before this one, so that what is written next is its own.
  void advance_to(std::size_t turn);
  void conclude(Turn& turn);
  void await_pending(Turn& turn);
  static void rewind(Turn& turn);
  // Hands the concluded turns and their replies to the loop.
  void deliver();

  const cache::Cache& cache_;
  Dispatcher& dispatcher_;
  net::Loop& loop_;
  WorkerCounters& counters_;
  bool winding_down_ = false;

  std::array<Slot, kBatchSize> batch_;
  std::size_t batched_ = 0;
  std::array<Key, kBatchSize> keys_{};  // Of the batch's commands.
  std::size_t keyed_ = 0;

  std::vector<Turn> turns_;
  std::size_t delivered_ = 0;  // Counts of turns_, from the front.
  std::size_t concluded_ = 0;

  protocol::Output output_;  // The replies of all undelivered turns, one after another.
  std::size_t bytes_before_turn_ = 0;
  std::size_t copied_before_turn_ = 0;
};

}  // namespace leasehold::server
