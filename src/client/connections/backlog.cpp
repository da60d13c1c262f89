#include "client/connections/backlog.h"

#include <algorithm>
#include <iterator>
#include <vector>

namespace leasehold::client {

void Backlog::keep(std::span<const Outdated> undelivered, Instant time) {
  if (capacity_ == 0) return;
  const std::lock_guard lock{mutex_};
  for (const auto& [key, how, is_prefix] : undelivered) {
    Entries::key_type name{key, is_prefix};
    if (entries_.size() == capacity_ && !entries_.contains(name)) {
      overflowed_ = true;
      continue;
    }
    Terms& terms = entries_[std::move(name)];
    terms.version = std::max(terms.version, how.version);
    terms.embargo_ends = std::max(terms.embargo_ends, time + std::min(how.embargo, kLongestWait));
    terms.serial = ++serial_;
  }
  size_ = entries_.size();
}

bool Backlog::replay(const Send& send, Instant time, Instant deadline) {
  const Slots::Held slot = replaying_.take(deadline);
  if (!slot) return false;
  for (Entries part = copy_part(); !part.empty(); part = copy_part()) {
    std::vector<Outdated> outdated;
    for (const auto& [name, terms] : part) {
      const auto embargo = std::chrono::ceil<Milliseconds>(terms.embargo_ends - time);
      outdated.push_back(
          {name.first, {terms.version, std::max(embargo, Milliseconds{0})}, name.second});
    }
    send(outdated);
    remove_unchanged(part);
    if (now() >= deadline) return size_ == 0;
  }
  return true;
}

void Backlog::inherit(Backlog& parent) {
  const std::unique_lock lock{parent.mutex_, std::try_to_lock};
  overflowed_ = !lock || parent.overflowed_;
  if (!lock) return;
  entries_ = parent.entries_;
  serial_ = parent.serial_;
  size_ = entries_.size();
}

Backlog::Entries Backlog::copy_part() {
  constexpr std::ptrdiff_t kPartSize = 1024;
  const std::lock_guard lock{mutex_};
  return {entries_.begin(), std::next(entries_.begin(), std::min(kPartSize, std::ssize(entries_)))};
}

void Backlog::remove_unchanged(const Entries& sent) {
  const std::lock_guard lock{mutex_};
  for (const auto& [name, terms] : sent) {
    if (entries_.at(name).serial == terms.serial) entries_.erase(name);
  }
  size_ = entries_.size();
}

}  // namespace leasehold::client
