#include "protocol/redis/request_memory.h"

#include <algorithm>

namespace leasehold::redis {

RequestMemory::Claim::~Claim() {
  if (borrowed_ == 0 && !place_) return;
  const std::scoped_lock lock{memory_.mutex_};
  memory_.leave_queue(*this);
  if (memory_.outside_ == this) {
    memory_.outside_ = nullptr;
  } else {
    memory_.pooled_ -= borrowed_;
  }
}

RequestMemory::Growth RequestMemory::Claim::grow(std::size_t more_bytes) {
  constexpr std::size_t kStepBytes = std::size_t{16} << 10;  // So that few words take the lock.
  if (more_bytes > memory_.claim_limit_ - bytes_) return Growth::beyond_limit;
  const std::size_t wanted = bytes_ + more_bytes;
  const std::size_t held = kFreeBytes + borrowed_;
  if (wanted > held && !memory_.lend(*this, std::max(wanted - held, kStepBytes))) {
    return Growth::must_wait;
  }
  bytes_ = wanted;
  return Growth::done;
}

void RequestMemory::Claim::stop_waiting() {
  if (!place_) return;
  const std::scoped_lock lock{memory_.mutex_};
  memory_.leave_queue(*this);
}

bool RequestMemory::lend(Claim& claim, std::size_t more_bytes) {
  const std::scoped_lock lock{mutex_};
  claim.first_ = queue_.empty() || queue_.front() == &claim;
  if (outside_ != &claim && pooled_ + more_bytes <= pool_bytes_) {
    pooled_ += more_bytes;
  } else if (outside_ == nullptr && claim.first_) {
    outside_ = &claim;
    pooled_ -= claim.borrowed_;
  } else if (outside_ != &claim) {
    if (!claim.place_) claim.place_ = queue_.insert(queue_.end(), &claim);
    queued_ = true;
    return false;
  }
  claim.borrowed_ += more_bytes;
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
  return pooled_ + (outside_ != nullptr ? outside_->borrowed_ : 0);
}

}  // namespace leasehold::redis
