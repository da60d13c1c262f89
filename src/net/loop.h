#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/published.h"
#include "net/budget.h"
#include "net/connection.h"
#include "net/driver.h"
#include "net/wakers.h"

namespace leasehold::net {

struct LoopOptions {
  Backend backend = Backend::epoll;
  std::size_t budget_bytes = 0;  // For unfinished requests, and as much for unread replies.
  Time idle_timeout{0};          // Zero for none.
};

struct LoopCounters {
  Published<std::uint64_t> bytes_read;
  Published<std::uint64_t> bytes_written;
  Published<std::uint64_t> idle_kicks;
  Published<std::uint64_t> buffer_kicks;
  Published<std::uint64_t> buffer_bytes;
};

// How a connection's turn ended.
struct TurnEnd {
  std::size_t consumed = 0;
  // How much unconsumed input earns the next turn. Zero asks for one as soon as the others have
  // had theirs. The end of the input earns one too.
  std::size_t needed = 1;
  Awaited awaited = Awaited::input;  // One of the first three.
  bool held = false;                 // See Activity::held.
  bool had_long_value = false;       // Of the kind that is read by Loop::read.
  bool borrows = false;              // The application keeps memory for the rest of one.
  bool close = false;                // Once what this turn writes has been sent.
};

// Moves bytes for one thread's connections, in rounds:
//
//   loop.wait(deadline);
//   loop.set_time(now);
//   for (Connection* connection : loop.begin_round()) {
//     // If it is closed(), remove() it. Otherwise, if begin_turn(): read input(), write(),
//     // and end_turn().
//   }
//
// A connection gets no turn, and is soon no longer read, while its peer leaves replies unread,
// unless it has a ReadAheadBudget.
class Loop {
 public:
  // Throws std::system_error when the kernel refuses the backend.
  Loop(const LoopOptions& options, const Doorbell& doorbell, LoopCounters& counters);

  void add(Connection& connection);
  // Call in a connection's last turn, before destroying it.
  void remove(Connection& connection);

  // Sends what was written, and waits until there is something to do or the deadline has come.
  void wait(Time deadline);
  // Whether the last wait found the doorbell rung, and cleared it.
  [[nodiscard]] bool rung() const { return rung_; }
  void set_time(Time now) { now_ = now; }
  // The connections whose turn it is. Each must be given it before the next wait.
  [[nodiscard]] std::span<Connection* const> begin_round();

  // False when the turn must wait for memory for its replies. The loop will offer it again.
  [[nodiscard]] bool begin_turn(Connection& connection) {
    return !budget_.replies_are_tight() || begin_turn_if_room(connection);
  }
  // Reads past all of input() straight into `room`, during a turn. Returns 0 when there is nothing
  // yet, or when the next bytes must come through input().
  [[nodiscard]] std::size_t read(Connection& connection, std::span<const std::span<char>> room);
  // Queues bytes during a turn; one connection's pieces must follow each other. Those without an
  // owner must stay valid until flush() or wait() returns.
  void write(Connection& connection, Piece piece) {
    if (!std::exchange(connection.send_queued_, true))
      writes_.push_back({&connection, pieces_.size()});
    pieces_.push_back(std::move(piece));
    ++writes_.back().count;
  }
  void end_turn(Connection& connection, const TurnEnd& end);
  // Sends, in the middle of a round, what the ended turns wrote.
  void flush();

  // Gives a turn in the next round, or once the connection's replies have been taken.
  void wake(Connection& connection);
  // Whether others wait for the application's memory that some connections borrow.
  void set_application_short(bool is_short) { application_is_short_ = is_short; }
  // Whether memory is short, so that turns should write little.
  [[nodiscard]] bool short_of_memory() const { return short_of_memory_; }

 private:
  using Phase = Connection::Phase;
  using NextTurn = Connection::NextTurn;

  // A connection's range of pieces_. An empty range stands for its backlog.
  struct Write {
    Connection* connection = nullptr;
    std::size_t first = 0;
    std::size_t count = 0;
  };

  void handle(const Event& event, Connection& connection);
  void note_moved(Connection& connection) const;
  [[nodiscard]] static bool has_earned_turn(const Connection& connection);
  void receive(Connection& connection, std::string_view bytes);
  void receive_tls(Connection& connection);
  void prepare_sends();
  void finish_sends();
  void finish_send(const Write& write, std::ptrdiff_t result);
  void start_backlog(Connection& connection, std::span<const Piece> pieces, std::size_t sent);
  void retry_backlog(Connection& connection);

  void schedule(Connection& connection);
  void close(Connection& connection, Phase final_phase = Phase::closed);
  // Brings the budget, the driver and the schedule up to date with the connection's state.
  void review(Connection& connection);
  void watch(Connection& connection);
  [[nodiscard]] ReadMode read_mode_for(const Connection& connection) const;

  // pressure.cpp
  [[nodiscard]] bool begin_turn_if_room(Connection& connection);
  void enforce_budget();
  void consider_reading_ahead(Connection& connection);
  static void count_read_ahead(Connection& connection, Holdings& holdings);
  [[nodiscard]] bool is_in_the_way(const Connection& connection) const;
  void close_stalled();
  void close_idlers();

  LoopOptions options_;
  const Doorbell& doorbell_;
  LoopCounters& counters_;
  Alarm alarm_;
  std::unique_ptr<Driver> driver_;
  Budget budget_;

  Time now_{};
  Time idle_check_at_{};
  Time stall_check_at_{};
  Time shortage_ends_{};
  bool application_is_short_ = false;
  bool some_await_memory_ = false;
  bool short_of_memory_ = false;
  bool rung_ = false;

  std::vector<Connection*> connections_;  // By descriptor.
  std::vector<Connection*> round_;
  std::vector<Connection*> scheduled_;
  std::vector<Event> events_;
  std::vector<Piece> pieces_;
  std::vector<Write> writes_;
  std::vector<iovec> iovecs_;
  std::vector<Send> sends_;  // Once prepared, one for each of the first writes_.
};

}  // namespace leasehold::net
