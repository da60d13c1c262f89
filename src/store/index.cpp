#include "store/index.h"

#include <algorithm>
#include <cassert>
#include <cstring>

namespace leasehold::store {
namespace {

constexpr std::size_t kUsualKeyEnd = 40;  // In a record.

// The positions that share their first `bits` bits differ by at most this.
std::uint64_t span_of(unsigned bits) { return ~std::uint64_t{0} >> bits; }

}  // namespace

Index::Index(Arena& arena, const Hasher& hasher)
    : arena_(arena),
      base_(arena.base()),
      last_offset_(arena.mapped_segments() * kSegmentBytes - 1),
      alignment_bits_(arena.alignment_bits()),
      max_depth_(static_cast<unsigned>(std::bit_width(arena.mapped_segments()))),
      directory_(sizeof(Page) << max_depth_),
      hasher_(hasher) {
  add_page(0, 0);
}

Index::~Index() { drop_all_pages(); }

void Index::insert(std::uint64_t hash, Record record) {
  Bucket* bucket = home(hash);
  for (; bucket->match(Bucket::kEmpty) == 0; bucket = after(bucket)) {
    if (bucket->overflow < Bucket::kMaxOverflow) ++bucket->overflow;
  }
  const unsigned slot = first(bucket->match(Bucket::kEmpty));
  bucket->tags[slot] = Bucket::tag_of(hash);
  bucket->set_location(slot, location_of(record));
  ++entries(page_at(position_of(hash)));
  ++size_;
}

void Index::replace(std::uint64_t hash, Record from, Record to) {
  const Slot slot = slot_of(hash, from);
  slot.bucket->set_location(slot.number, location_of(to));
}

void Index::erase(std::uint64_t hash, Record record) {
  const Slot slot = slot_of(hash, record);
  slot.bucket->tags[slot.number] = Bucket::kEmpty;
  for (Bucket* bucket = home(hash); bucket != slot.bucket; bucket = after(bucket)) {
    if (bucket->overflow < Bucket::kMaxOverflow) --bucket->overflow;
  }
  --entries(page_at(position_of(hash)));
  --size_;
}

void Index::clear() {
  drop_all_pages();
  depth_.store(0, std::memory_order_relaxed);
  add_page(0, 0);
}

bool Index::grow(std::uint64_t hash) {
  const std::uint64_t position = position_of(hash);
  const Page page = page_at(position);
  const unsigned depth = depth_of(page);
  if (depth == max_depth_) return false;
  if (depth == depth_.load(std::memory_order_relaxed)) {
    Page* const directory = directory_.as<Page>();
    for (std::size_t entry = std::size_t{2} << depth; entry-- > 0;) {
      directory[entry] = directory[entry / 2];
    }
    depth_.store(depth + 1, std::memory_order_relaxed);
  }
  add_page(position & ~span_of(depth), depth + 1);
  add_page(position | span_of(depth), depth + 1);
  rehash(page);
  return true;
}

bool Index::shrink() {
  constexpr int kMaxTries = 64;
  if (pages_ == 1 || size_ > pages_ * kPageSlots / 4) return false;
  for (int tries = 0; tries < kMaxTries; ++tries) {
    const std::uint64_t position = merge_position_;
    const Page page = page_at(position);
    const unsigned depth = depth_of(page);
    const Page sibling = page_at(position ^ (span_of(depth) + 1));
    if (depth_of(sibling) == depth && entries(page) + entries(sibling) <= int{kPageSlots * 2 / 3}) {
      add_page(position, depth - 1);
      rehash(page);
      rehash(sibling);
      merge_position_ = (position | span_of(depth - 1)) + 1;
      return true;
    }
    merge_position_ = (position | span_of(depth)) + 1;
  }
  return false;
}

std::uint64_t Index::scan(std::uint64_t cursor, const std::function<void(Record)>& visit) const {
  std::vector<Record> records;
  const std::uint64_t next = gather(cursor, records);
  for (const Record record : records) {
    const std::uint64_t position = position_of(record.hash(hasher_));
    if (position >= cursor && position <= next - 1) visit(record);
  }
  return next;
}

std::uint64_t Index::gather(std::uint64_t cursor, std::vector<Record>& records) const {
  constexpr unsigned kStepBits = 4;  // A sixteenth of a page at a time.
  const Page page = page_at(cursor);
  const std::uint64_t last = cursor | span_of(depth_of(page) + kStepBits);
  const Bucket* bucket = home(page, cursor);
  const auto homes = static_cast<std::size_t>(home(page, last) - bucket) + 1;
  records.clear();
  for (std::size_t seen = 1; seen <= kBuckets; ++seen, bucket = after(bucket)) {
    for (unsigned slots = bucket->occupied(); slots != 0; slots &= slots - 1) {
      records.push_back(record_in(*bucket, first(slots)));
    }
    if (seen >= homes && bucket->overflow == 0) break;
  }
  for (const Record record : records) {
    prefetch(record.data());
    prefetch(record.data() + kUsualKeyEnd);
  }
  return last + 1;
}

Index::Slot Index::slot_of(std::uint64_t hash, Record record) const {
  const Slot slot = probe(hash, [&](Record other) { return other.data() == record.data(); });
  assert(slot.bucket != nullptr);
  return slot;
}

// Makes an empty page the home of all positions that share `depth` bits with this one.
void Index::add_page(std::uint64_t position, unsigned depth) {
  const SegmentId id = arena_.take();
  std::memset(arena_.data(id), 0, kSegmentBytes);
  std::fill(entry_at(position & ~span_of(depth)), entry_at(position | span_of(depth)) + 1,
            id << kDepthBits | depth);
  ++pages_;
}

void Index::drop_page(Page page) {
  size_ -= entries(page);
  --pages_;
  arena_.give_back(segment_of(page));
}

void Index::drop_all_pages() {
  for (std::uint64_t position = 0; pages_ > 0;) {
    const Page page = page_at(position);
    position += span_of(depth_of(page)) + 1;
    drop_page(page);
  }
}

// Moves the entries of a page that has left the directory to the pages that replaced it.
void Index::rehash(Page page) {
  constexpr std::size_t kLookahead = 3;
  const Bucket* const buckets = home(page, 0);
  for (std::size_t ahead = 0; ahead < kBuckets + kLookahead; ++ahead) {
    if (ahead < kBuckets) {
      for (unsigned slots = buckets[ahead].occupied(); slots != 0; slots &= slots - 1) {
        const char* const record = record_in(buckets[ahead], first(slots)).data();
        prefetch(record);
        prefetch(record + kUsualKeyEnd);
      }
    }
    if (ahead < kLookahead) continue;
    const Bucket& bucket = buckets[ahead - kLookahead];
    for (unsigned slots = bucket.occupied(); slots != 0; slots &= slots - 1) {
      const Record record = record_in(bucket, first(slots));
      insert(record.hash(hasher_), record);
    }
  }
  drop_page(page);
}

}  // namespace leasehold::store
