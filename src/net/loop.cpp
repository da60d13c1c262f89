#include "net/loop.h"

#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <climits>

namespace leasehold::net {

Loop::Loop(const LoopOptions& options, const Doorbell& doorbell, LoopCounters& counters)
    : options_(options),
      doorbell_(doorbell),
      counters_(counters),
      driver_(options.backend == Backend::uring ? make_uring_driver() : make_epoll_driver()),
      budget_(options.budget_bytes),
      idle_check_at_(options.idle_timeout == Time{0} ? kNoDeadline : Time{0}) {
  driver_->watch(doorbell_.descriptor(), {ReadMode::readiness});
  driver_->watch(alarm_.descriptor(), {ReadMode::readiness});
}

void Loop::add(Connection& connection) {
  const auto index = static_cast<std::size_t>(connection.descriptor());
  if (connections_.size() <= index) connections_.resize(index + 1);
  connections_[index] = &connection;
  connection.last_active_.set(now_);
  review(connection);
}

void Loop::remove(Connection& connection) {
  close(connection);
  if (connection.scheduled()) std::erase(scheduled_, &connection);
  if (connection.tls_) connection.tls_->send_close_notify();
  driver_->forget(connection.descriptor());
  connections_[connection.descriptor()] = nullptr;
}

void Loop::wait(Time deadline) {
  enforce_budget();
  deadline = std::min(deadline, idle_check_at_);
  if (short_of_memory_ || !budget_.holders().empty())
    deadline = std::min(deadline, stall_check_at_);
  if (deadline > now_) alarm_.set(deadline, now_);
  prepare_sends();
  driver_->send_and_wait(sends_, scheduled_.empty() && deadline > now_, events_);
  finish_sends();

  rung_ = false;
  std::erase_if(events_, [&](const Event& event) {
    if (event.descriptor == alarm_.descriptor()) {
      alarm_.clear();
    } else if (event.descriptor == doorbell_.descriptor()) {
      doorbell_.clear();
      rung_ = true;
    } else {
      return false;
    }
    return true;
  });
}

std::span<Connection* const> Loop::begin_round() {
  for (const Event& event : events_) handle(event, *connections_[event.descriptor]);
  events_.clear();
  if (!writes_.empty()) flush();  // Backlogs, whose connections may then have a turn.
  if (now_ >= stall_check_at_) close_stalled();
  if (now_ >= idle_check_at_) close_idlers();

  round_.clear();
  round_.swap(scheduled_);
  for (Connection* connection : round_) {
    connection->next_turn_ = NextTurn::none;
    budget_.withdraw(*connection);  // So that its input stays put during its turn.
  }
  return round_;
}

void Loop::handle(const Event& event, Connection& connection) {
  if (connection.closed()) return;
  switch (event.kind) {
    case Event::Kind::data:
      receive(connection, event.data);
      if (connection.scheduled()) return;  // The end of its turn will review it.
      break;
    case Event::Kind::readable:
      if (connection.tls_) {
        receive_tls(connection);
      } else if (connection.awaited_ == Awaited::readable) {
        wake(connection);
      }
      break;
    case Event::Kind::writable:
      retry_backlog(connection);
      if (connection.awaited_ == Awaited::writable) wake(connection);
      if (connection.tls_awaits_writable()) receive_tls(connection);
      break;
    case Event::Kind::end:
    case Event::Kind::error:  // What came before it is still served.
      connection.ended_ = true;
      break;
  }
  review(connection);
}

void Loop::note_moved(Connection& connection) const {
  connection.last_active_.set(now_);
  Budget::note_moved(connection, now_);
}

bool Loop::has_earned_turn(const Connection& connection) {
  return connection.awaited_ < Awaited::nothing &&
         (connection.ended_ || connection.input().size() >= connection.needed_);
}

void Loop::receive(Connection& connection, std::string_view bytes) {
  counters_.bytes_read.add(bytes.size());
  note_moved(connection);
  if (connection.phase_ == Phase::closing) return;
  connection.input_.append(bytes);
  if (has_earned_turn(connection)) wake(connection);
  const bool borrowed = connection.input_.capacity() == 0;
  if (borrowed && (!connection.scheduled() || connection.tls_)) connection.input_.keep();
}

void Loop::receive_tls(Connection& connection) {
  constexpr int kRecordsPerRound = 8;
  std::array<char, TlsStream::kRecordBytes> record;
  for (int left = short_of_memory_ ? 1 : kRecordsPerRound; left > 0; --left) {
    const std::uint64_t received = connection.tls_->bytes_received();
    const Event event = connection.tls_->read(record);
    if (connection.tls_->bytes_received() != received) note_moved(connection);
    if (event.kind == Event::Kind::end || event.kind == Event::Kind::error) {
      connection.ended_ = true;
    }
    if (event.kind != Event::Kind::data) return;
    receive(connection, event.data);
    if (event.data.size() < record.size()) return;  // Any more will raise another event.
  }
}

std::size_t Loop::read(Connection& connection, std::span<const std::span<char>> room) {
  if (connection.tls_ || connection.ended_ || driver_->is_reading(connection.descriptor()))
    return 0;
  std::array<iovec, 32> pieces;
  const std::size_t count = std::min(room.size(), pieces.size());
  std::ranges::transform(room.first(count), pieces.begin(),
                         [](std::span<char> piece) { return iovec{piece.data(), piece.size()}; });
  const ssize_t size = readv(connection.descriptor(), pieces.data(), static_cast<int>(count));
  if (size <= 0) {
    connection.ended_ = size == 0 || (errno != EAGAIN && errno != EINTR);
    return 0;
  }
  counters_.bytes_read.add(size);
  note_moved(connection);
  return size;
}

void Loop::end_turn(Connection& connection, const TurnEnd& end) {
  // Other requests that fill a small read are a pipeline, which is better read in bulk.
  if (end.had_long_value || connection.input().size() >= kSmallReadBytes) {
    connection.sends_long_values_ = end.had_long_value;
  }
  connection.awaited_ = end.awaited;
  connection.input_.consume(end.consumed);
  connection.input_.keep();
  connection.needed_ = end.needed;
  connection.held_ = end.held;
  connection.borrows_ = end.borrows;
  if (end.close && !connection.closed()) connection.phase_ = Phase::closing;
  if (end.needed > std::max(Budget::kSmallBytes, connection.input().size()) &&
      connection.phase_ == Phase::open) {
    // The last read of a request may bring the start of the next.
    budget_.enqueue(connection, end.needed + kLargeReadBytes);
  }
  if (!connection.send_queued_) review(connection);
}

void Loop::flush() {
  prepare_sends();
  if (!sends_.empty()) driver_->send(sends_);
  finish_sends();
  enforce_budget();
}

void Loop::prepare_sends() {
  iovecs_.clear();
  for (const Piece& piece : pieces_) iovecs_.push_back(to_iovec(piece.bytes));
  for (const Write& write : writes_) {
    Connection& connection = *write.connection;
    if (connection.closed()) {
      connection.send_queued_ = false;
      continue;
    }
    const std::span<iovec> all = write.count == 0
                                     ? connection.backlog_->unsent()
                                     : std::span(iovecs_).subspan(write.first, write.count);
    Send send{connection.descriptor(), all.first(std::min<std::size_t>(all.size(), IOV_MAX))};
    if (connection.tls_) {
      connection.tls_->write(send);
      finish_send(write, send.result);
    } else {
      writes_[sends_.size()] = write;
      sends_.push_back(send);
    }
  }
}

void Loop::finish_sends() {
  for (std::size_t index = 0; index < sends_.size(); ++index) {
    finish_send(writes_[index], sends_[index].result);
  }
  sends_.clear();
  writes_.clear();
  pieces_.clear();
}

void Loop::finish_send(const Write& write, std::ptrdiff_t result) {
  Connection& connection = *write.connection;
  connection.send_queued_ = false;
  if (result < 0 && result != -EAGAIN && result != -EINTR) return close(connection);
  const auto sent = static_cast<std::size_t>(std::max<std::ptrdiff_t>(result, 0));
  counters_.bytes_written.add(sent);
  if (sent != 0) note_moved(connection);

  if (write.count == 0) {
    connection.backlog_->consume(sent);
    if (connection.backlog_->unsent().empty()) connection.backlog_.reset();
  } else {
    const auto pieces = std::span<const Piece>(pieces_).subspan(write.first, write.count);
    std::size_t total = 0;
    for (const Piece& piece : pieces) total += piece.bytes.size();
    if (sent < total) start_backlog(connection, pieces, sent);
  }
  review(connection);
}

void Loop::start_backlog(Connection& connection, std::span<const Piece> pieces, std::size_t sent) {
  connection.backlog_ = std::make_unique<Backlog>(pieces, sent);
  if (!connection.scheduled()) return;
  connection.next_turn_ = NextTurn::after_backlog;
  std::erase(scheduled_, &connection);
}

void Loop::retry_backlog(Connection& connection) {
  if (connection.backlog_ && !std::exchange(connection.send_queued_, true)) {
    writes_.push_back({&connection});
  }
}

void Loop::wake(Connection& connection) {
  if (connection.backlog_) {
    connection.next_turn_ = NextTurn::after_backlog;
  } else {
    schedule(connection);
  }
}

void Loop::schedule(Connection& connection) {
  if (connection.scheduled()) return;
  connection.next_turn_ = NextTurn::scheduled;
  scheduled_.push_back(&connection);
}

// The input stays for the last turn, but is no longer charged for.
void Loop::close(Connection& connection, Phase final_phase) {
  if (connection.closed()) return;
  connection.phase_ = final_phase;
  connection.backlog_.reset();
  budget_.withdraw(connection);
  budget_.set_holdings(connection, {}, now_);
  if (connection.reads_ahead_) connection.read_ahead_->exchange(connection.read_ahead_bytes_, 0);
  watch(connection);
  schedule(connection);
}

void Loop::review(Connection& connection) {
  if (connection.closed()) return;
  const Backlog* backlog = connection.backlog_.get();
  if (connection.phase_ == Phase::closing && backlog == nullptr) return close(connection);

  const Awaited awaited = connection.awaited_;
  Holdings holdings{.input_bytes = connection.input_.capacity(), .borrows = connection.borrows_};
  if (backlog != nullptr) {
    holdings.reply_bytes = backlog->heap_bytes();
    holdings.borrows |= backlog->pins();
  } else {
    holdings.held_back =
        connection.queued() || awaited == Awaited::nothing || awaited == Awaited::memory;
  }
  if (connection.reads_ahead_) [[unlikely]] {
    count_read_ahead(connection, holdings);
  }
  budget_.set_holdings(connection, holdings, now_);
  if (connection.next_turn_ != NextTurn::none || has_earned_turn(connection)) wake(connection);
  watch(connection);
  connection.activity_.set(backlog != nullptr           ? Activity::sending
                           : connection.held_           ? Activity::held
                           : connection.input().empty() ? Activity::idle
                                                        : Activity::receiving);
}

void Loop::watch(Connection& connection) {
  const bool writing =
      !connection.closed() && (connection.backlog_ || connection.tls_awaits_writable() ||
                               connection.awaited_ == Awaited::writable);
  const Interest interest{read_mode_for(connection), writing};
  if (std::exchange(connection.interest_, interest) != interest) {
    driver_->watch(connection.descriptor(), interest);
  }
}

ReadMode Loop::read_mode_for(const Connection& connection) const {
  if (connection.reads_ahead_ && connection.blocked_on_peer() &&
      connection.read_ahead_->has_room() && connection.phase_ == Phase::open &&
      !connection.ended_ && !connection.tls_awaits_writable()) [[unlikely]] {
    return connection.tls_ ? ReadMode::readiness : ReadMode::stream;
  }
  const bool direct = connection.awaited_ == Awaited::readable && !connection.tls_;
  const bool behind = (connection.backlog_ || connection.needed_ == 0) &&
                      (direct || connection.input().size() >= kSmallReadBytes / 2);
  if (behind || connection.awaited_ >= Awaited::nothing || connection.phase_ != Phase::open ||
      connection.ended_ || connection.queued() || connection.tls_awaits_writable()) {
    return ReadMode::none;
  }
  if (connection.tls_ || direct) return ReadMode::readiness;
  if (!short_of_memory_ && !connection.sends_long_values_) return ReadMode::stream;
  return connection.admitted() ? ReadMode::large : ReadMode::small;
}

}  // namespace leasehold::net
