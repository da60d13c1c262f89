#include "protocol/redis/request_memory.h"

#include <algorithm>

namespace leasehold::redis {

RequestMemory::Claim::~Claim() {
  if (borrowed_ == 0 && !place_) return;
  const std::scoped_lock lock{memory_.mutex_};
  memory_.leave_queue(*this);
  (in_overflow_ ? memory_.overflowed_ : memory_.pooled_) -= borrowed_;
  if (memory_.growing_in_overflow_ == this) memory_.growing_in_overflow_ = nullptr;
}

RequestMemory::Growth RequestMemory::Claim::grow(std::size_t more_bytes, Step step) {
  constexpr std::size_t kLeastLoan = std::size_t{8} << 10;  // So that few words take the lock.
  static_assert(kLeastLoan <= kFreeBytes, "or a claim could borrow more than its limit");
  if (more_bytes > memory_.claim_limit_ - bytes_) return Growth::beyond_limit;
  if (const std::size_t held = kFreeBytes + borrowed_; bytes_ + more_bytes > held) {
    wanted_ = std::max(bytes_ + more_bytes - held, kLeastLoan);
    step_ = step;
    const std::scoped_lock lock{memory_.mutex_};
    if (!memory_.lend(*this)) return Growth::must_wait;
  }
  bytes_ += more_bytes;
  return Growth::done;
}

bool RequestMemory::Claim::must_still_wait() {
  if (!place_) return false;
  const std::scoped_lock lock{memory_.mutex_};
  return memory_.source_for(*this) == Source::none;
}

void RequestMemory::Claim::stop_waiting() {
  if (!place_) return;
  const std::scoped_lock lock{memory_.mutex_};
  memory_.leave_queue(*this);
}

void RequestMemory::Claim::stop_growing() {
  if (!in_overflow_ && !place_) return;
  const std::scoped_lock lock{memory_.mutex_};
  memory_.leave_queue(*this);
  if (memory_.growing_in_overflow_ == this) memory_.growing_in_overflow_ = nullptr;
}

// In the pool's second half a claim may have an eighth of what is left, so that the short still
// pass when the long are waiting.
RequestMemory::Source RequestMemory::source_for(Claim& claim) const {
  claim.first_ = queue_.empty() || queue_.front() == &claim;
  if (claim.in_overflow_)
    return overflowed_ + claim.wanted_ <= claim_limit_ ? Source::overflow : Source::none;
  const std::size_t whole = claim.borrowed_ + claim.wanted_;
  if (pooled_ + claim.wanted_ <= pool_bytes_ / 2 || whole <= (pool_bytes_ - pooled_) / 8)
    return Source::pool;
  const bool may_move =
      claim.first_ && (claim.step_ == Step::last || growing_in_overflow_ == nullptr);
  return may_move && overflowed_ + whole <= claim_limit_ ? Source::overflow : Source::none;
}

bool RequestMemory::lend(Claim& claim) {
  const Source source = source_for(claim);
  if (source == Source::none) {
    if (!claim.place_) claim.place_ = queue_.insert(queue_.end(), &claim);
    queued_ = true;
    return false;
  }
  if (source == Source::overflow && !claim.in_overflow_) {
    claim.in_overflow_ = true;
    pooled_ -= claim.borrowed_;
    overflowed_ += claim.borrowed_;
    if (claim.step_ == Step::one_of_many) growing_in_overflow_ = &claim;
  }
  (claim.in_overflow_ ? overflowed_ : pooled_) += claim.wanted_;
  claim.borrowed_ += claim.wanted_;
  leave_queue(claim);
  return true;
}

void RequestMemory::leave_queue(Claim& claim) {
  if (!claim.place_) return;
  queue_.erase(*claim.place_);
  claim.place_.reset();
  queued_ = !queue_.empty();
}

std::size_t RequestMemory::lent_bytes() const {
  const std::scoped_lock lock{mutex_};
  return pooled_ + overflowed_;
}

}  // namespace leasehold::redis
