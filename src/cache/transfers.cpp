#include "cache/transfers.h"

namespace leasehold::cache {
namespace {

// Values up to this size pass the queue, on an allowance of their own, so that a crowd of slow
// megabytes does not delay every cached page.
constexpr std::size_t kSmallTransferBytes = std::size_t{128} << 10;
constexpr std::size_t kSmallTransferDivisor = 8;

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

Transfers::Shared Transfers::lend(const Shared& value, Ticket& ticket, Context& context) {
  if (Shared lent = value->lent.lock()) return lent;
  Loan loan = borrow(value->size, ticket, context);
  return loan ? attach(std::move(loan), value) : nullptr;
}

Transfers::Shared Transfers::lend(const Shared& value) {
  if (Shared lent = value->lent.lock()) return lent;
  Loan loan;
  loan.add(whole_, value->size);
  return attach(std::move(loan), value);
}

Transfers::Shared Transfers::attach(Loan loan, const Shared& value) {
  const Shared lent{std::make_shared<std::pair<Loan, Shared>>(std::move(loan), value), value.get()};
  value->lent = lent;
  return lent;
}

}  // namespace leasehold::cache
