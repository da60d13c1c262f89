#include "net/budget.h"

#include <algorithm>
#include <utility>

namespace leasehold::net {

void Budget::change(Account& account, const Holdings& holdings, Time now) {
  const Holdings before = std::exchange(account.holdings_, holdings);
  input_bytes_ += holdings.input_bytes - before.input_bytes;
  reply_bytes_ += holdings.reply_bytes - before.reply_bytes;
  if (before.held_back || !before.any()) note_moved(account, now);
  if (holdings.any() == before.any()) return;
  if (before.any()) {
    holders_.back()->position_ = account.position_;
    holders_[account.position_] = holders_.back();
    holders_.pop_back();
  } else {
    account.position_ = static_cast<std::uint32_t>(holders_.size());
    holders_.push_back(&account);
  }
}

void Budget::enqueue(Account& account, std::size_t bytes) {
  account.admission_ = Account::Admission::queued;
  queue_.push_back({&account, bytes});
}

Account* Budget::admit_next(Time now) {
  if (queue_.empty()) return nullptr;
  const auto fits = [&](const Claim& claim) {
    return input_bytes_ - claim.account->holdings_.input_bytes + claim.bytes <= limit_;
  };
  const auto claim = admitted_ == 0 ? queue_.begin() : std::ranges::find_if(queue_, fits);
  if (claim == queue_.end()) return nullptr;
  Account& account = *claim->account;
  queue_.erase(claim);
  account.admission_ = Account::Admission::admitted;
  ++admitted_;
  note_moved(account, now);
  return &account;
}

void Budget::release(Account& account) {
  if (account.queued()) queue_.erase(std::ranges::find(queue_, &account, &Claim::account));
  if (account.admitted()) --admitted_;
  account.admission_ = Account::Admission::none;
}

bool Budget::is_in_the_way(const Account& account, bool application_is_short) const {
  const Holdings& held = account.holdings_;
  return (held.input_bytes > kSmallBytes && (!queue_.empty() || input_bytes_ > limit_)) ||
         (held.reply_bytes != 0 && replies_are_full()) || (held.borrows && application_is_short);
}

}  // namespace leasehold::net
