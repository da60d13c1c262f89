#include "store/arena.h"

#include <algorithm>
#include <array>
#include <bit>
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

std::size_t segments_to_map(std::size_t ceiling_bytes) {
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

Arena::Arena(std::size_t limit_bytes, std::size_t ceiling_bytes)
    : mapped_(segments_to_map(std::max(limit_bytes, ceiling_bytes))),
      alignment_bits_(alignment_bits_for(mapped_)),
      memory_(mapped_ * kSegmentBytes),
      table_(mapped_ * sizeof(Segment)) {
  set_limit(limit_bytes);
}

std::size_t Arena::used_bytes() const {
  const std::lock_guard lock{mutex_};
  return used_ * kSegmentCost;
}

void Arena::set_limit(std::size_t limit_bytes) {
  std::unique_lock lock{mutex_};
  limit_ = std::min(limit_bytes / kSegmentCost, mapped_ - kOverdraftSegments);
  memory_.use_huge_pages(limit_ * kSegmentBytes);
  publish_locked();
  discard_surplus(lock);
}

bool Arena::take_all(std::span<SegmentId> ids) {
  const std::lock_guard lock{mutex_};
  if (available() < std::ssize(ids)) return false;
  for (SegmentId& id : ids) id = take_locked();
  return true;
}

SegmentId Arena::take() {
  const std::lock_guard lock{mutex_};
  return take_locked();
}

void Arena::give_back(SegmentId id) { give_back(std::array{std::string_view{data(id), 1}}); }

void Arena::give_back(std::span<const std::string_view> pieces) {
  std::unique_lock lock{mutex_};
  for (std::size_t left = pieces.size(); left > 0; --left) {
    warm_.push_back(table(), id_of(pieces[left - 1].data()));
  }
  used_ -= pieces.size();
  publish_locked();
  discard_surplus(lock);
}

SegmentId Arena::take_locked() {
  FreeList& list = warm_.empty() ? cold_ : warm_;
  SegmentId id = list.back();  // The likeliest to be in the processor's cache.
  if (id != kNoSegment) {
    list.remove(table(), id);
  } else {
    if (untouched_ == mapped_) throw std::bad_alloc();
    id = untouched_++;
  }
  if (&list == &cold_) ++resident_;
  ++used_;
  clock_.store(clock() + 1, std::memory_order_relaxed);
  publish_locked();
  table()[id] = Segment{};
  return id;
}

void Arena::publish_locked() {
  available_.store(static_cast<std::ptrdiff_t>(limit_) -
                       static_cast<std::ptrdiff_t>(used_ + promised_ + headroom(limit_)),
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

bool Reservation::add(std::size_t segments) {
  if (segments == 0) return true;
  const std::lock_guard lock{arena_.mutex_};
  if (arena_.available() < static_cast<std::ptrdiff_t>(segments)) return false;
  segments_ += segments;
  arena_.promised_ += segments;
  arena_.publish_locked();
  return true;
}

void Reservation::release(std::size_t segments) {
  segments = std::min(segments, segments_);
  if (segments == 0) return;
  const std::lock_guard lock{arena_.mutex_};
  segments_ -= segments;
  arena_.promised_ -= segments;
  arena_.publish_locked();
}

}  // namespace leasehold::store
