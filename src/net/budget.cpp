#include "net/budget.h"

#include <algorithm>

namespace leasehold::net {

void Budget::change(Account& account, std::size_t heap_bytes, std::size_t pinned_bytes, Time now) {
  const bool held = account.holds();
  heap_bytes_ += heap_bytes - account.heap_bytes_;
  account.heap_bytes_ = heap_bytes;
  account.pinned_bytes_ = pinned_bytes;
  if (account.holds() == held) return;
  if (held) {
    holders_.back()->position_ = account.position_;
    holders_[account.position_] = holders_.back();
    holders_.pop_back();
  } else {
    account.position_ = static_cast<std::uint32_t>(holders_.size());
    holders_.push_back(&account);
    restart(account, now);
  }
}

void Budget::pin(Account& account, std::span<const Piece> pieces, Time now) {
  std::size_t bytes = 0;
  for (const Piece& piece : pieces) {
    bytes += piece.bytes.size();
    if (pins_[piece.bytes.data()]++ == 0) pinned_bytes_ += piece.bytes.size();
  }
  change(account, account.heap_bytes_, bytes, now);
}

void Budget::unpin(Account& account, std::span<const Piece> pieces, Time now) {
  for (const Piece& piece : pieces) {
    const auto pin = pins_.find(piece.bytes.data());
    if (--pin->second != 0) continue;
    pins_.erase(pin);
    pinned_bytes_ -= piece.bytes.size();
  }
  change(account, account.heap_bytes_, 0, now);
}

void Budget::enqueue(Account& account, std::size_t bytes, Time now) {
  account.queued_ = true;
  queue_.push_back({&account, bytes, now});
}

Account* Budget::admit_next(Time now) {
  if (queue_.empty()) return nullptr;
  const auto fits = [&](const Claim& claim) {
    return heap_bytes_ - claim.account->heap_bytes_ + claim.bytes <= limits_.soft_bytes;
  };
  const auto claim = admitted_ == 0 ? queue_.begin() : std::ranges::find_if(queue_, fits);
  if (claim == queue_.end()) return nullptr;
  Account& account = *claim->account;
  queue_.erase(claim);
  account.queued_ = false;
  account.admitted_ = true;
  ++admitted_;
  restart(account, now);
  return &account;
}

void Budget::release(Account& account) {
  if (account.queued_) queue_.erase(std::ranges::find(queue_, &account, &Claim::account));
  if (account.admitted_) --admitted_;
  account.queued_ = account.admitted_ = false;
}

Account* Budget::victim(Time now) const {
  const bool over_hard_heap = heap_bytes_ > limits_.hard_bytes;
  const bool over_hard_pins = pinned_bytes_ > 2 * limits_.pinned_bytes;
  const bool short_of_heap = heap_bytes_ > limits_.soft_bytes || !queue_.empty();
  if (!short_of_heap && pinned_bytes_ <= limits_.pinned_bytes) return nullptr;
  const bool for_heap =
      over_hard_heap || (!over_hard_pins && pinned_bytes_ <= limits_.pinned_bytes);
  const bool queue_is_old = !queue_.empty() && now - queue_.front().since >= kPatience;

  Account* worst = nullptr;
  std::size_t worst_cost = 0;
  for (Account* holder : holders_) {
    const std::size_t bytes = for_heap ? holder->heap_bytes_ : holder->pinned_bytes_;
    const Time stalled = now - holder->progress_at_;
    const Time patience = holder->admitted_ && queue_is_old ? kShortPatience : kPatience;
    const bool at_fault = !holder->queued_ && bytes > kSmallBytes && stalled >= patience;
    const std::size_t cost = bytes * static_cast<std::size_t>(stalled.count() + 1);
    if ((at_fault || over_hard_heap || over_hard_pins) && cost > worst_cost) {
      worst = holder;
      worst_cost = cost;
    }
  }
  return worst;
}

}  // namespace leasehold::net
