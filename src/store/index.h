#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "model/hasher.h"
#include "model/key.h"
#include "store/arena.h"
#include "store/bucket.h"
#include "store/mapping.h"
#include "store/record.h"

namespace leasehold::store {

// Finds records by key: extendible hashing over pages of one segment each.
//
// A key's position is its hash without the shard's bits. The top bits of that choose a page through
// the directory, and the next eight its home bucket; a full bucket overflows into the next of the
// same page. So the table is in order of position at every size, which makes a position a cursor.
// Pages split and merge one at a time.
class Index {
 public:
  Index(Arena& arena, const Hasher& hasher);
  ~Index();
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;

  // Hints, safe beside a writer.
  [[nodiscard]] const void* bucket_hint(std::uint64_t hash) const { return racy_home(hash); }
  // Where in the arena the record probably is, or null. Rare other candidates are prefetched here.
  [[nodiscard]] const char* record_hint(std::uint64_t hash) const {
    const Bucket* bucket = racy_home(hash);
    for (int tries = 0; tries < kHintBuckets; ++tries, bucket = after(bucket)) {
      const unsigned slots = Bucket::match(racy_load(bucket->front()), Bucket::tag_of(hash));
      if (slots != 0) {
        if (const unsigned others = slots & (slots - 1)) prefetch(racy_record(*bucket, others));
        return racy_record(*bucket, slots);
      }
      if (racy_load(&bucket->overflow) == 0) break;
    }
    return nullptr;
  }

  // Prefetches a typical key and value at a hint, staying in their segment.
  static void warm(const char* hint) {
    const std::size_t room = ~reinterpret_cast<std::uintptr_t>(hint) % kSegmentBytes;
    for (const std::size_t offset : {0, 64, 128}) {
      prefetch<CacheLevel::first>(hint + std::min(offset, room));
    }
  }

  [[nodiscard]] Record find(Key key) const {
    const Slot slot = probe(key.hash, [&](Record record) { return record.has_key(key); });
    return slot.record;
  }

  // The record with this hash that has that slot of SharedValues.
  [[nodiscard]] Record find_large(std::uint64_t hash, std::size_t slot) const {
    const auto has_slot = [&](Record record) {
      return record.has(Record::kShared) && record.shared().slot == slot;
    };
    return probe(hash, has_slot).record;
  }

  // Whether inserting this hash takes a segment.
  [[nodiscard]] bool must_grow(std::uint64_t hash) const {
    return entries(page_at(position_of(hash))) >= kSplitEntries;
  }
  // Splits the hash's page. False when the directory cannot tell its keys further apart.
  [[nodiscard]] bool grow(std::uint64_t hash);
  // Merges two pages if the table is sparse, and says whether it did.
  bool shrink();

  // The key must be absent, and must_grow false.
  void insert(std::uint64_t hash, Record record);
  void replace(std::uint64_t hash, Record from, Record to);
  void erase(std::uint64_t hash, Record record);
  void clear();

  // Visits the records from `cursor` up to the position returned, which is 0 at the end. The
  // visitor may erase the record it is given.
  std::uint64_t scan(std::uint64_t cursor, const std::function<void(Record)>& visit) const;

  // The same step, but it reads no record, and so may add a few from beyond either end.
  std::uint64_t gather(std::uint64_t cursor, std::vector<Record>& records) const;

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t pages() const { return pages_; }

 private:
  static constexpr int kHintBuckets = 4;  // How far a hint follows overflow.
  static constexpr unsigned kBucketBits = 8;
  static constexpr std::size_t kBuckets = kSegmentBytes / sizeof(Bucket);
  static_assert(kBuckets == 1U << kBucketBits);
  static constexpr std::size_t kPageSlots = kBuckets * Bucket::kSlots;
  static constexpr std::size_t kSplitEntries = kPageSlots * 85 / 100;

  // A directory entry: a segment, and how many leading bits of position its keys share.
  using Page = std::uint32_t;
  static constexpr unsigned kDepthBits = 32 - kSegmentIdBits;
  [[nodiscard]] static SegmentId segment_of(Page page) { return page >> kDepthBits; }
  [[nodiscard]] static unsigned depth_of(Page page) { return page % (1U << kDepthBits); }

  struct Slot {
    Bucket* bucket = nullptr;
    unsigned number = 0;
    Record record;
  };

  [[nodiscard]] static std::uint64_t position_of(std::uint64_t hash) { return hash << kShardBits; }
  [[nodiscard]] static unsigned first(unsigned slots) {
    return static_cast<unsigned>(std::countr_zero(slots));
  }
  // The next bucket, wrapping within the page.
  template <typename B>
  [[nodiscard]] static B* after(B* bucket) {
    const bool last = reinterpret_cast<std::uintptr_t>(bucket + 1) % kSegmentBytes == 0;
    return last ? bucket + 1 - kBuckets : bucket + 1;
  }

  [[nodiscard]] Page* entry_at(std::uint64_t position) const {
    return directory_.as<Page>() + (position >> 1 >> (63 - depth_.load(std::memory_order_relaxed)));
  }
  [[nodiscard]] Page page_at(std::uint64_t position) const { return *entry_at(position); }
  [[nodiscard]] std::uint16_t& entries(Page page) const {
    return arena_.table()[segment_of(page)].live;
  }
  [[nodiscard]] Bucket* home(Page page, std::uint64_t position) const {
    return reinterpret_cast<Bucket*>(base_ + segment_of(page) * kSegmentBytes) +
           (position << depth_of(page) >> (64 - kBucketBits));
  }
  [[nodiscard]] Bucket* home(std::uint64_t hash) const {
    return home(page_at(position_of(hash)), position_of(hash));
  }
  // Whatever the directory holds, even while it changes, names some segment of the arena.
  [[nodiscard]] const Bucket* racy_home(std::uint64_t hash) const {
    return home(racy_load(entry_at(position_of(hash))), position_of(hash));
  }
  [[nodiscard]] Record record_in(const Bucket& bucket, unsigned slot) const {
    return Record{base_ + (bucket.location(slot) << alignment_bits_)};
  }
  [[nodiscard]] std::uint64_t location_of(Record record) const {
    return static_cast<std::uint64_t>(record.data() - base_) >> alignment_bits_;
  }

  [[nodiscard]] const char* racy_record(const Bucket& bucket, unsigned slots) const {
    const std::uint64_t offset = bucket.racy_location(first(slots)) << alignment_bits_;
    return base_ + std::min(offset, last_offset_);  // A location read in a race may be anything.
  }

  template <typename Wanted>
  [[nodiscard]] Slot probe(std::uint64_t hash, Wanted wanted) const {
    Bucket* const start = home(hash);
    Bucket* bucket = start;
    do {
      for (unsigned slots = bucket->match(Bucket::tag_of(hash)); slots != 0; slots &= slots - 1) {
        const Record record = record_in(*bucket, first(slots));
        if (wanted(record)) return {bucket, first(slots), record};
      }
      if (bucket->overflow == 0) break;
      bucket = after(bucket);
    } while (bucket != start);
    return {};
  }
  [[nodiscard]] Slot slot_of(std::uint64_t hash, Record record) const;

  void add_page(std::uint64_t position, unsigned depth);
  void drop_page(Page page);
  void drop_all_pages();
  void rehash(Page page);

  Arena& arena_;
  char* const base_;
  const std::uint64_t last_offset_;
  const unsigned alignment_bits_;
  const unsigned max_depth_;
  const Mapping directory_;  // 2^depth_ Pages. It never moves, for the sake of the hints.
  std::atomic<unsigned> depth_{0};
  const Hasher& hasher_;

  // Apart from what the hints read, since every insertion writes here.
  alignas(64) std::size_t size_ = 0;
  std::size_t pages_ = 0;
  std::uint64_t merge_position_ = 0;  // Where shrink() looks next.
};

}  // namespace leasehold::store
