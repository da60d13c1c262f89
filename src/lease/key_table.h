#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <list>
#include <string>
#include <utility>
#include <vector>

#include "model/key.h"

namespace leasehold::lease {

// A State for each of some keys, within a byte budget. An entry stays where it is until erased.
template <class State>
class KeyTable {
 public:
  struct Entry : State {
    [[nodiscard]] Key key() const { return {text_, hash_}; }

   private:
    friend KeyTable;
    std::string text_;
    std::uint64_t hash_ = 0;
    std::size_t charged_ = 0;
    Entry* chain_ = nullptr;
    typename std::list<Entry>::iterator place_;
  };

  explicit KeyTable(std::size_t budget_bytes) : budget_(budget_bytes) {}

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  [[nodiscard]] Entry* find(Key key) const {
    return find_if(key.hash, [&](const Entry& entry) { return entry.text_ == key.text; });
  }

  template <class Predicate>
  [[nodiscard]] Entry* find_if(std::uint64_t hash, Predicate matches) const {
    if (entries_.empty()) return nullptr;
    Entry* entry = buckets_[bucket_of(hash)];
    while (entry != nullptr && !(entry->hash_ == hash && matches(*entry))) entry = entry->chain_;
    return entry;
  }

  // Finds or adds the key, and makes it the most recently used. Over budget, the least recently
  // used entries are offered to `forget`, which returns false for one that must stay.
  template <class Forget>
  Entry& obtain(Key key, Forget forget) {
    Entry* entry = find(key);
    if (entry == nullptr) entry = &add(key);
    for (int offers = 0; offers < kOffersPerCall && bytes_ > budget_; ++offers) {
      Entry& oldest = entries_.front();
      if (&oldest != entry && forget(oldest)) {
        erase(oldest);
      } else {
        entries_.splice(entries_.end(), entries_, oldest.place_);
      }
    }
    entries_.splice(entries_.end(), entries_, entry->place_);
    return *entry;
  }

  // Records how much heap the entry's State holds.
  void charge(Entry& entry, std::size_t state_bytes) {
    bytes_ -= entry.charged_;
    entry.charged_ = kEntryBytes + entry.text_.capacity() + state_bytes;
    bytes_ += entry.charged_;
  }

  void erase(Entry& entry) {
    Entry** link = &buckets_[bucket_of(entry.hash_)];
    while (*link != &entry) link = &(*link)->chain_;
    *link = entry.chain_;
    bytes_ -= entry.charged_;
    entry.charged_ = 0;
    static_cast<State&>(entry) = State{};
    spares_.splice(spares_.begin(), entries_, entry.place_);
    if (spares_.size() > kSpares) spares_.pop_back();
  }

  // In both walks the visitor may erase the entry that it is given.
  template <class Visit>
  void for_each(Visit visit) {
    for (auto next = entries_.begin(); next != entries_.end();) visit(*next++);
  }

  // Visits a bounded part of the table, a different one each time.
  template <class Visit>
  void sweep(Visit visit) {
    for (std::size_t left = std::min(kSweptBuckets, buckets_.size()); left > 0 && size() > 0;
         --left) {
      for (Entry* next = buckets_[bucket_of(++sweep_cursor_)]; next != nullptr;) {
        Entry& entry = *next;
        next = entry.chain_;
        visit(entry);
      }
    }
  }

 private:
  static constexpr std::size_t kEntryBytes = sizeof(Entry) + 64;  // Links, bucket and allocator.
  static constexpr std::size_t kSpares = 32;  // So that a steady flow of misses allocates nothing.
  static constexpr std::size_t kSweptBuckets = 512;
  static constexpr int kOffersPerCall = 16;

  [[nodiscard]] std::size_t bucket_of(std::uint64_t hash) const {
    return hash & (buckets_.size() - 1);
  }

  void chain(Entry& entry) {
    entry.chain_ = std::exchange(buckets_[bucket_of(entry.hash_)], &entry);
  }

  Entry& add(Key key) {
    if (size() == buckets_.size() / 2) {
      buckets_.assign(2 * buckets_.size(), nullptr);
      for (Entry& entry : entries_) chain(entry);
    }
    if (spares_.empty()) spares_.emplace_back();
    const auto place = spares_.begin();
    entries_.splice(entries_.end(), spares_, place);
    Entry& entry = *place;
    entry.place_ = place;
    entry.text_ = key.text;
    entry.hash_ = key.hash;
    chain(entry);
    charge(entry, 0);
    return entry;
  }

  std::size_t budget_;
  std::size_t bytes_ = 0;
  std::size_t sweep_cursor_ = 0;
  std::vector<Entry*> buckets_ = std::vector<Entry*>(64);
  std::list<Entry> entries_;  // Least recently used first.
  std::list<Entry> spares_;
};

}  // namespace leasehold::lease
