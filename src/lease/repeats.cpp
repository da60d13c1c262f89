#include "lease/repeats.h"

#include <algorithm>

namespace leasehold::lease {

// With its bucket and its place in the queue.
std::size_t Repeats::bytes_for(Key key) { return sizeof(Entry) + key.text.size() + 112; }

bool Repeats::schedule(Key key, Instant due) {
  Entry* entry = keys_.find(key);
  if (entry == nullptr) {
    if (bytes_ + bytes_for(key) > share_.limit() / divisor_) return false;
    bytes_ += bytes_for(key);
    queue_.emplace(due, &keys_.add(key, {due, due}));
    return true;
  }
  entry->latest = std::max(entry->latest, due);
  if (due < entry->earliest) {  // The policy has changed.
    auto place = queue_.lower_bound(entry->earliest);
    while (place->second != entry) ++place;
    queue_.erase(place);
    entry->earliest = due;
    queue_.emplace(due, entry);
  }
  return true;
}

void Repeats::pop(Instant now) {
  Entry& entry = *queue_.begin()->second;
  queue_.erase(queue_.begin());
  if (entry.latest > now) {
    entry.earliest = entry.latest;
    queue_.emplace(entry.earliest, &entry);
    return;
  }
  bytes_ -= bytes_for(entry.key());
  keys_.erase(entry);
}

}  // namespace leasehold::lease
