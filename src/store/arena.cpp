#include "store/arena.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <new>
#include <stdexcept>

namespace leasehold::store {
namespace {

constexpr std::size_t kSegmentCost = kSegmentBytes + sizeof(Segment);

// Address space past the ceiling, for when many threads overdraw at the same moment.
constexpr std::size_t kOverdraftSegments = 4096;

// What stores may need while they move items. A larger cache has more of them at work.
std::size_t headroom(std::size_t limit_segments) {
  return std::min<std::size_t>(3 + limit_segments / 512, 256);
}

std::size_t segments_to_reserve(std::size_t ceiling_bytes) {
  const std::size_t segments = ceiling_bytes / kSegmentCost + kOverdraftSegments;
  if (segments >> kSegmentIdBits != 0) {
    throw std::length_error("the memory limit is more than the cache can address");
  }
  return segments;
}

unsigned alignment_bits_for(std::size_t segments) {
  return static_cast<unsigned>(std::bit_width((segments * kSegmentBytes - 1) >> kLocationBits));
}

}  // namespace

// The whole segments of a large value. Its item and its readers share it.
class Arena::StagedBytes : public SharedBytes {
 public:
  explicit StagedBytes(Arena& arena) : arena_(arena) {}
  StagedBytes(const StagedBytes&) = delete;
  StagedBytes& operator=(const StagedBytes&) = delete;
  ~StagedBytes() {
    for (const std::string_view piece : pieces) arena_.give_back(arena_.id_of(piece.data()));
  }

 private:
  Arena& arena_;
};

Arena::Arena(std::size_t limit_bytes, std::size_t ceiling_bytes)
    : reserved_(segments_to_reserve(std::max(limit_bytes, ceiling_bytes))),
      alignment_bits_(alignment_bits_for(reserved_)),
      memory_(reserved_ * kSegmentBytes),
      table_(reserved_ * sizeof(Segment)) {
  set_limit(limit_bytes);
}

std::size_t Arena::used_bytes() const {
  const std::lock_guard lock{mutex_};
  return used_ * kSegmentCost;
}

void Arena::set_limit(std::size_t limit_bytes) {
  std::unique_lock lock{mutex_};
  limit_ = std::min(limit_bytes / kSegmentCost, reserved_ - kOverdraftSegments);
  memory_.use_huge_pages(limit_ * kSegmentBytes);
  publish_locked();
  discard_surplus(lock);
}

std::optional<Value> Arena::stage_large(std::string_view bytes) {
  const std::size_t count = segments_for(bytes.size());
  auto staged = std::make_shared<StagedBytes>(*this);
  staged->pieces.reserve(count);
  {
    const std::lock_guard lock{mutex_};
    if (available() < static_cast<std::ptrdiff_t>(count)) return std::nullopt;
    while (staged->pieces.size() < count) staged->pieces.emplace_back(data(take_locked()), 0);
  }
  for (std::string_view& piece : staged->pieces) {
    const std::size_t size = bytes.copy(data(id_of(piece.data())), kSegmentBytes);
    piece = {piece.data(), size};
    staged->size += size;
    bytes.remove_prefix(size);
  }
  return Value{std::move(staged), bytes};
}

SegmentId Arena::take() {
  const std::lock_guard lock{mutex_};
  return take_locked();
}

void Arena::give_back(SegmentId id) {
  std::unique_lock lock{mutex_};
  warm_.push_back(table(), id);
  --used_;
  publish_locked();
  discard_surplus(lock);
}

SegmentId Arena::take_locked() {
  FreeList& list = warm_.empty() ? cold_ : warm_;
  SegmentId id = list.back();  // The likeliest to be in the processor's cache.
  if (id != kNoSegment) {
    list.remove(table(), id);
  } else {
    if (untouched_ == reserved_) throw std::bad_alloc();
    id = untouched_++;
  }
  if (&list == &cold_) ++resident_;
  ++used_;
  publish_locked();
  table()[id] = Segment{};
  return id;
}

void Arena::publish_locked() {
  available_.store(
      static_cast<std::ptrdiff_t>(limit_) - static_cast<std::ptrdiff_t>(used_ + headroom(limit_)),
      std::memory_order_relaxed);
}

void Arena::discard_surplus(std::unique_lock<std::mutex>& lock) {
  while (resident_ > limit_ && !warm_.empty()) {
    const SegmentId id = warm_.back();
    warm_.remove(table(), id);
    --resident_;
    lock.unlock();
    memory_.discard(id * kSegmentBytes, kSegmentBytes);
    lock.lock();
    cold_.push_back(table(), id);
  }
}

}  // namespace leasehold::store
