#include "cache/transfers.h"

#include <string>

namespace leasehold::cache {
namespace {

// Values up to this size pass the queue, on an allowance of their own, so that a crowd of slow
// megabytes does not delay every cached page.
constexpr std::size_t kSmallTransferBytes = std::size_t{128} << 10;
constexpr std::size_t kSmallTransferDivisor = 8;

// The copy of the tail lies outside the cache's limit, so it counts for more.
std::size_t cost_of(const Value& value) { return value.shared->size + 4 * value.tail.size(); }

struct LentBytes : SharedBytes {
  Transfers::Loan loan;
  Transfers::Shared segments;
  std::string tail;
};

Transfers::Shared attach(Transfers::Loan loan, const Value& value) {
  const auto lent = std::make_shared<LentBytes>();
  lent->loan = std::move(loan);
  lent->segments = value.shared;
  lent->tail = value.tail;
  lent->size = value.size();
  // Adjacent segments become one piece, which is cheaper to send.
  for (const std::string_view piece : value.shared->pieces) {
    if (lent->pieces.empty() || lent->pieces.back().end() != piece.begin()) {
      lent->pieces.push_back(piece);
    } else {
      lent->pieces.back() = {lent->pieces.back().begin(), piece.end()};
    }
  }
  lent->pieces.emplace_back(lent->tail);
  value.shared->lent = lent;
  return lent;
}

}  // namespace

void Transfers::Loan::add(std::atomic<std::size_t>& total, std::size_t bytes) {
  total_ = &total;
  total += bytes;
  bytes_ += bytes;
}

Transfers::Loan Transfers::borrow(std::size_t bytes, Ticket& ticket, Context& context) {
  const std::lock_guard lock{mutex_};
  const std::size_t allowance = limit_ / kSmallTransferDivisor;
  const std::size_t large_limit = limit_ - allowance;
  ticket.first = queue_.empty() || ticket.place == queue_.begin();
  // One that can never fit goes when little else is on its way.
  const bool admitted =
      (bytes <= kSmallTransferBytes && lent_bytes() + bytes <= limit_) ||
      (ticket.first && (lent_bytes() + bytes <= large_limit || whole_ <= allowance));
  Loan loan;
  if (admitted) {
    loan.add(whole_, bytes);
    leave_locked(ticket, context);
  } else if (!ticket.place) {
    ticket.place = queue_.insert(queue_.end(), ticket.caller);
    queued_ = true;
    ++delays_;
  }
  return loan;
}

bool Transfers::borrow_part(std::size_t bytes, Loan& loan) {
  const std::lock_guard lock{mutex_};
  if (!queue_.empty() || lent_bytes() + bytes > limit_ / 2) return false;
  loan.add(parts_, bytes);
  return true;
}

void Transfers::leave(Ticket& ticket, Context& context) {
  const std::lock_guard lock{mutex_};
  leave_locked(ticket, context);
}

void Transfers::leave_locked(Ticket& ticket, Context& context) {
  if (!ticket.place) return;
  const bool first = ticket.place == queue_.begin();
  queue_.erase(*ticket.place);
  ticket.place.reset();
  queued_ = !queue_.empty();
  if (first && !queue_.empty()) context.wakeups.push_back(queue_.front());
}

Transfers::Shared Transfers::lend(const Value& value, Ticket& ticket, Context& context) {
  if (Shared lent = value.shared->lent.lock()) return lent;
  Loan loan = borrow(cost_of(value), ticket, context);
  return loan ? attach(std::move(loan), value) : nullptr;
}

Transfers::Shared Transfers::lend(const Value& value) {
  if (Shared lent = value.shared->lent.lock()) return lent;
  Loan loan;
  loan.add(whole_, cost_of(value));
  return attach(std::move(loan), value);
}

}  // namespace leasehold::cache
