#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <new>
#include <utility>

#include "lease/paged_array.h"
#include "model/key.h"

namespace leasehold::lease {

// A State for each of some keys, in order of use. An entry stays where it is until erased. A key
// with no text stands for its hash alone.
//
// It grows and shrinks a bucket at a time (linear hashing), since it may hold millions of keys
// under a lock that readers wait for, and a library's table would rehash them all at once.
template <class State>
class KeyTable {
 public:
  // The key's text follows it in memory.
  struct Entry : State {
    [[nodiscard]] Key key() const {
      return {{reinterpret_cast<const char*>(this + 1), key_bytes_}, hash_, database_};
    }

   private:
    friend KeyTable;
    Entry(State state, Key key)
        : State(std::move(state)),
          key_bytes_(static_cast<std::uint16_t>(key.text.size())),
          database_(key.database),
          hash_(key.hash) {}

    std::uint16_t key_bytes_;
    Database database_;
    bool pinned_ = false;
    std::uint64_t hash_;
    Entry* chain_ = nullptr;
    Entry* older_ = nullptr;
    Entry* newer_ = nullptr;
  };

  explicit KeyTable(std::pmr::memory_resource& memory) : memory_(memory), buckets_(memory) {}
  ~KeyTable() {
    for (const List* list : {&by_use_, &pinned_}) {
      while (list->oldest != nullptr) erase(*list->oldest);
    }
  }
  KeyTable(const KeyTable&) = delete;
  KeyTable& operator=(const KeyTable&) = delete;

  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] Entry* find(Key key) const {
    return find_if(key.hash, [&](const Entry& entry) { return entry.key().text == key.text; });
  }

  template <class Predicate>
  [[nodiscard]] Entry* find_if(std::uint64_t hash, Predicate matches) const {
    if (size_ == 0 || !may_contain(hash)) return nullptr;
    Entry* entry = buckets_.find(bucket_of(hash))->first;
    while (entry != nullptr && !(entry->hash_ == hash && matches(*entry))) entry = entry->chain_;
    return entry;
  }

  [[nodiscard]] bool may_contain(std::uint64_t hash) const {
    const Bucket* bucket = buckets_.find(bucket_of(hash));
    return bucket != nullptr && (bucket->tags & tags_of(hash)) == tags_of(hash);
  }
  // All that may_contain() reads, to prefetch. It may be null.
  [[nodiscard]] const void* hint(std::uint64_t hash) const {
    return buckets_.find(bucket_of(hash));
  }

  // The key must be absent. It becomes the most recently used.
  Entry& add(Key key, State state = {}) {
    if (size_ >= bucket_count_) split();
    void* const block = memory_.allocate(sizeof(Entry) + key.text.size(), alignof(Entry));
    Entry& entry = *new (block) Entry(std::move(state), key);
    key.text.copy(reinterpret_cast<char*>(&entry + 1), key.text.size());
    chain(entry);
    link(entry);
    ++size_;
    return entry;
  }

  void erase(Entry& entry) {
    Bucket& bucket = buckets_[bucket_of(entry.hash_)];
    bucket.tags = 0;
    for (Entry** next = &bucket.first; *next != nullptr;) {
      if (*next == &entry) {
        *next = entry.chain_;
      } else {
        bucket.tags |= tags_of((*next)->hash_);
        next = &(*next)->chain_;
      }
    }
    unlink(entry);
    const std::size_t bytes = sizeof(Entry) + entry.key_bytes_;
    entry.~Entry();
    memory_.deallocate(&entry, bytes, alignof(Entry));
    --size_;
    while (bucket_count_ > kFewestBuckets && bucket_count_ > 2 * size_) merge();
  }

  // An empty table keeps a page for its next key, until this is called or a sweep starts.
  void trim() {
    if (size_ == 0) buckets_.truncate(0);
  }

  // Makes it the most recently used.
  void touch(Entry& entry) {
    unlink(entry);
    link(entry);
  }
  // Null when all are pinned.
  [[nodiscard]] Entry* least_recently_used() const { return by_use_.oldest; }

  // A pinned entry is neither least recently used nor swept.
  void set_pinned(Entry& entry, bool pinned) {
    if (entry.pinned_ == pinned) return;
    unlink(entry);
    entry.pinned_ = pinned;
    link(entry);
  }
  // The visitor may unpin or erase the entry that it is given.
  template <class Visit>
  void for_each_pinned(Visit visit) {
    for (Entry* next = pinned_.oldest; next != nullptr;) visit(*std::exchange(next, next->newer_));
  }

  // A sweep offers every entry that is neither pinned nor touched while it lasts.
  void start_sweep() {
    hand_ = by_use_.oldest;
    unswept_ = size_;
    trim();
  }
  // Null at the end.
  [[nodiscard]] Entry* next_to_sweep() {
    if (hand_ == nullptr || unswept_ == 0) return nullptr;
    --unswept_;
    return std::exchange(hand_, hand_->newer_);
  }

 private:
  struct Bucket {
    Entry* first;
    std::uint64_t tags;  // Two bits for each entry, so that most absent keys touch none.
  };
  struct List {
    Entry* oldest = nullptr;
    Entry* newest = nullptr;
  };

  static constexpr std::size_t kFewestBuckets = PagedArray<Bucket>::kPageElements;

  [[nodiscard]] static std::uint64_t tags_of(std::uint64_t hash) {
    return std::uint64_t{1} << (hash >> 32) % 64 | std::uint64_t{1} << (hash >> 38) % 64;
  }

  [[nodiscard]] std::size_t bucket_of(std::uint64_t hash) const {
    const std::size_t number = hash & mask_;
    return number < bucket_count_ ? number : number & mask_ >> 1;
  }

  void chain(Entry& entry) {
    Bucket& bucket = buckets_[bucket_of(entry.hash_)];
    entry.chain_ = std::exchange(bucket.first, &entry);
    bucket.tags |= tags_of(entry.hash_);
  }

  // Changes the number of buckets by one, which moves only the entries of the bucket given.
  void resize(std::size_t count, std::size_t affected) {
    Entry* next = std::exchange(buckets_[affected], {}).first;
    bucket_count_ = count;
    mask_ = std::bit_ceil(count) - 1;
    while (next != nullptr) chain(*std::exchange(next, next->chain_));
  }
  void split() { resize(bucket_count_ + 1, bucket_count_ - std::bit_floor(bucket_count_)); }
  void merge() {
    resize(bucket_count_ - 1, bucket_count_ - 1);
    buckets_.truncate(bucket_count_);
  }

  void link(Entry& entry) {
    List& list = entry.pinned_ ? pinned_ : by_use_;
    entry.older_ = std::exchange(list.newest, &entry);
    entry.newer_ = nullptr;
    (entry.older_ != nullptr ? entry.older_->newer_ : list.oldest) = &entry;
  }

  void unlink(Entry& entry) {
    List& list = entry.pinned_ ? pinned_ : by_use_;
    if (hand_ == &entry) hand_ = entry.newer_;
    (entry.older_ != nullptr ? entry.older_->newer_ : list.oldest) = entry.newer_;
    (entry.newer_ != nullptr ? entry.newer_->older_ : list.newest) = entry.older_;
  }

  std::size_t size_ = 0;
  std::size_t bucket_count_ = kFewestBuckets;
  std::size_t mask_ = kFewestBuckets - 1;
  std::pmr::memory_resource& memory_;
  PagedArray<Bucket> buckets_;
  List by_use_;
  List pinned_;
  Entry* hand_ = nullptr;
  std::size_t unswept_ = 0;
};

}  // namespace leasehold::lease
