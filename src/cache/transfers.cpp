#include "cache/transfers.h"

#include <string>

namespace leasehold::cache {
namespace {

// One part in this many is an allowance for passing the queue, so that a crowd of slow megabytes
// does not delay every cached page.
constexpr std::size_t kAllowanceDivisor = 8;
// A transfer may take one part in this many of what is left of it, which leaves room for smaller.
constexpr std::size_t kPassingDivisor = 4;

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
  const std::size_t limit = limit_;
  const std::size_t allowance = limit / kAllowanceDivisor;
  ticket.first = queue_.empty() || ticket.place == queue_.begin();
  // One that can never fit goes when little else is on its way.
  const bool fits = whole_ + parts_ + bytes <= limit - allowance || whole_ <= allowance;
  const bool overdraws = ticket.hung_up && lent_bytes() + bytes <= limit + limit / 2;
  Loan loan;
  if ((ticket.first && fits) || overdraws) {
    loan.add(whole_, bytes);
  } else if (passing_ + bytes * kPassingDivisor <= allowance) {
    loan.add(passing_, bytes);
  }
  if (loan) {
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
