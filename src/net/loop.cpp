#include "net/loop.h"

#include <algorithm>
#include <array>
#include <climits>

namespace leasehold::net {
namespace {

constexpr Time kBudgetCheckInterval{25};
constexpr Time kIdleCheckInterval{500};
// Changing how every connection is read is not free, so the loop stays frugal for a while.
constexpr Time kFrugalSpell{500};

}  // namespace

Loop::Loop(const LoopOptions& options, const Doorbell& doorbell, LoopCounters& counters)
    : options_(options),
      doorbell_(doorbell),
      counters_(counters),
      driver_(options.backend == Backend::uring ? make_uring_driver() : make_epoll_driver()),
      budget_(options.budget),
      idle_check_at_(options.idle_timeout == Time{0} ? kNoDeadline : Time{0}) {
  driver_->watch(doorbell_.descriptor(), {Reading::readiness});
  driver_->watch(alarm_.descriptor(), {Reading::readiness});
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
  if (connection.scheduled_) std::erase(scheduled_, &connection);
  if (connection.tls_) connection.tls_->say_goodbye();
  driver_->forget(connection.descriptor());
  connections_[connection.descriptor()] = nullptr;
}

void Loop::wait(Time deadline) {
  enforce_budget();
  deadline = std::min({deadline, idle_check_at_, frugal_ ? now_ + kBudgetCheckInterval : deadline});
  if (deadline > now_) alarm_.set(deadline, now_);
  prepare_sends();
  driver_->send_and_wait(sends_, scheduled_.empty() && deadline > now_, events_);
  settle_sends();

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
  if (now_ >= idle_check_at_) close_idlers();

  round_.clear();
  round_.swap(scheduled_);
  for (Connection* connection : round_) {
    connection->scheduled_ = connection->woken_ = false;
    budget_.withdraw(*connection);  // So that its input stays put during its turn.
  }
  return round_;
}

void Loop::handle(const Event& event, Connection& connection) {
  if (connection.closed_) return;
  switch (event.kind) {
    case Event::Kind::data:
      receive(connection, event.data);
      if (connection.scheduled_) return;  // The end of its turn will review it.
      break;
    case Event::Kind::readable:
      receive_tls(connection);
      break;
    case Event::Kind::writable:
      if (connection.backlog_ && !std::exchange(connection.sending_, true)) {
        writes_.push_back({&connection});
      }
      if (connection.tls_awaits_room_) receive_tls(connection);
      break;
    case Event::Kind::end:
    case Event::Kind::error:  // What came before it is still served.
      connection.ended_ = true;
      break;
  }
  review(connection);
}

void Loop::receive(Connection& connection, std::string_view bytes) {
  counters_.bytes_read.add(bytes.size());
  connection.last_active_.set(now_);
  Budget::note_moved(connection, bytes.size(), now_);
  if (connection.closing_) return;
  connection.input_.append(bytes);
  if (connection.input().size() >= connection.needed_) wake(connection);
  const bool borrowed = connection.input_.capacity() == 0;
  if (borrowed && (!connection.scheduled_ || connection.tls_)) connection.input_.keep();
}

void Loop::receive_tls(Connection& connection) {
  constexpr int kRecordsPerRound = 8;
  std::array<char, TlsStream::kRecordBytes> record;
  for (int left = frugal_ ? 1 : kRecordsPerRound; left > 0; --left) {
    const Event event = connection.tls_->read(record);
    connection.tls_awaits_room_ = event.kind == Event::Kind::writable;
    if (event.kind == Event::Kind::end || event.kind == Event::Kind::error) {
      connection.ended_ = true;
    }
    if (event.kind != Event::Kind::data) return;
    receive(connection, event.data);
    if (event.data.size() < record.size()) return;  // Probably the last; if not, we hear again.
  }
}

void Loop::end_turn(Connection& connection, const TurnEnd& end) {
  connection.input_.consume(end.consumed);
  connection.input_.keep();
  connection.needed_ = end.needed;
  connection.held_ = end.held;
  connection.closing_ = end.close;
  if (end.needed > std::max(Budget::kSmallBytes, connection.input().size()) && !end.close &&
      !connection.closed_) {
    // The last read of a request may bring the start of the next.
    budget_.enqueue(connection, end.needed + kGulpBytes, now_);
  }
  if (!connection.sending_) review(connection);
}

void Loop::flush() {
  prepare_sends();
  if (!sends_.empty()) driver_->send(sends_);
  settle_sends();
  enforce_budget();
}

void Loop::prepare_sends() {
  iovecs_.clear();
  for (const Piece& piece : pieces_) iovecs_.push_back(to_iovec(piece.bytes));
  for (const Write& write : writes_) {
    Connection& connection = *write.connection;
    if (connection.closed_) {
      connection.sending_ = false;
      continue;
    }
    const std::span<iovec> all = write.count == 0
                                     ? connection.backlog_->unsent()
                                     : std::span(iovecs_).subspan(write.first, write.count);
    Send send{connection.descriptor(), all.first(std::min<std::size_t>(all.size(), IOV_MAX))};
    if (connection.tls_) {
      connection.tls_->write(send);
      settle(write, send.result);
    } else {
      writes_[sends_.size()] = write;
      sends_.push_back(send);
    }
  }
}

void Loop::settle_sends() {
  for (std::size_t index = 0; index < sends_.size(); ++index) {
    settle(writes_[index], sends_[index].result);
  }
  sends_.clear();
  writes_.clear();
  pieces_.clear();
}

void Loop::settle(const Write& write, std::ptrdiff_t result) {
  Connection& connection = *write.connection;
  connection.sending_ = false;
  if (result < 0 && result != -EAGAIN && result != -EINTR) return close(connection);
  const auto sent = static_cast<std::size_t>(std::max<std::ptrdiff_t>(result, 0));
  counters_.bytes_written.add(sent);
  if (sent != 0) connection.last_active_.set(now_);
  Budget::note_moved(connection, sent, now_);

  if (write.count == 0) {
    connection.backlog_->consume(sent);
    if (connection.backlog_->unsent().empty()) drop_backlog(connection);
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
  budget_.pin(connection, connection.backlog_->pinned(), now_);
  if (std::exchange(connection.scheduled_, false)) std::erase(scheduled_, &connection);
}

void Loop::drop_backlog(Connection& connection) {
  budget_.unpin(connection, connection.backlog_->pinned(), now_);
  connection.backlog_.reset();
}

void Loop::wake(Connection& connection) {
  connection.woken_ = true;
  if (!connection.backlog_) schedule(connection);
}

void Loop::schedule(Connection& connection) {
  if (!std::exchange(connection.scheduled_, true)) scheduled_.push_back(&connection);
}

// The input stays for the last turn, but is no longer charged for.
void Loop::close(Connection& connection) {
  if (std::exchange(connection.closed_, true)) return;
  if (connection.backlog_) drop_backlog(connection);
  budget_.withdraw(connection);
  budget_.set_heap_bytes(connection, 0, now_);
  watch(connection);
  schedule(connection);
}

void Loop::review(Connection& connection) {
  if (connection.closed_) return;
  const Backlog* backlog = connection.backlog_.get();
  if (connection.closing_ && backlog == nullptr) return close(connection);

  const std::size_t backlog_bytes = backlog != nullptr ? backlog->heap_bytes() : 0;
  budget_.set_heap_bytes(connection, connection.input_.capacity() + backlog_bytes, now_);
  if (connection.woken_ || connection.ended_ || connection.input().size() >= connection.needed_) {
    wake(connection);
  }
  watch(connection);
  connection.activity_.set(backlog != nullptr           ? Activity::sending
                           : connection.held_           ? Activity::held
                           : connection.input().empty() ? Activity::idle
                                                        : Activity::receiving);
}

void Loop::watch(Connection& connection) {
  const bool writing = !connection.closed_ && (connection.backlog_ || connection.tls_awaits_room_);
  const Interest interest{reading_for(connection), writing};
  if (std::exchange(connection.interest_, interest) != interest) {
    driver_->watch(connection.descriptor(), interest);
  }
}

Reading Loop::reading_for(const Connection& connection) const {
  const bool behind = (connection.backlog_ || connection.needed_ == 0) &&
                      connection.input().size() >= kSipBytes / 2;
  if (behind || connection.closed_ || connection.closing_ || connection.ended_ ||
      connection.queued() || connection.tls_awaits_room_) {
    return Reading::none;
  }
  if (connection.tls_) return Reading::readiness;
  if (!frugal_) return Reading::stream;
  return connection.admitted() ? Reading::gulp : Reading::sip;
}

void Loop::enforce_budget() {
  while (true) {
    while (Account* account = budget_.admit_next(now_)) {
      auto& connection = static_cast<Connection&>(*account);
      connection.input_.resize_storage(connection.needed_ + kGulpBytes);
      review(connection);
    }
    Account* victim = budget_.victim(now_);
    if (victim == nullptr) break;
    counters_.buffer_kicks.add();
    auto& connection = static_cast<Connection&>(*victim);
    connection.evicted_ = true;
    close(connection);
  }
  counters_.buffer_bytes.set(budget_.held_bytes());

  if (budget_.tight()) frugal_until_ = now_ + kFrugalSpell;
  if (std::exchange(frugal_, now_ < frugal_until_) == (now_ < frugal_until_)) return;
  for (Connection* connection : connections_) {
    if (connection != nullptr) watch(*connection);
  }
}

void Loop::close_idlers() {
  idle_check_at_ = now_ + kIdleCheckInterval;
  for (Connection* connection : connections_) {
    if (connection == nullptr || connection->closed_ || connection->queued() ||
        connection->activity() == Activity::held ||
        now_ - connection->last_active() < options_.idle_timeout) {
      continue;
    }
    counters_.idle_kicks.add();
    close(*connection);
  }
}

}  // namespace leasehold::net
