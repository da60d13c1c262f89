#include "store/slabs.h"

#include <cassert>
#include <cstdint>

#include "store/bytes.h"

// A slab's `live` counts its blocks in use, and `end` is the offset of its first free one. Each
// free block holds the offset of the next.
namespace leasehold::store {
namespace {

constexpr std::uint16_t kNoBlock = kSegmentBytes;

}  // namespace

void* Slabs::allocate(std::size_t bytes) {
  assert(bytes > 0 && bytes <= kLargestBytes);
  const std::size_t size = rounded(bytes);
  List& list = with_room_[size / kStepBytes];
  if (list.empty()) {
    const SegmentId id = arena_.take();
    for (std::size_t at = 0; at + size <= kSegmentBytes; at += size) {
      const bool last = at + 2 * size > kSegmentBytes;
      save(arena_.data(id) + at, last ? kNoBlock : static_cast<std::uint16_t>(at + size));
    }
    list.push_back(arena_.table(), id);
    ++segments_;
  }
  const SegmentId id = list.front();
  Segment& slab = arena_.table()[id];
  char* const block = arena_.data(id) + slab.end;
  slab.end = load<std::uint16_t>(block);
  ++slab.live;
  if (slab.end == kNoBlock) list.remove(arena_.table(), id);
  return block;
}

void Slabs::free(void* block, std::size_t bytes) {
  char* const data = static_cast<char*>(block);
  List& list = with_room_[rounded(bytes) / kStepBytes];
  const SegmentId id = arena_.id_of(data);
  Segment& slab = arena_.table()[id];
  if (slab.end == kNoBlock) list.push_back(arena_.table(), id);
  save(data, slab.end);
  slab.end = static_cast<std::uint16_t>(data - arena_.data(id));
  if (--slab.live == 0 && list.front() != id) drop(list, id);
}

void Slabs::trim() {
  for (List& list : with_room_) {
    if (!list.empty() && arena_.table()[list.front()].live == 0) drop(list, list.front());
  }
}

void Slabs::drop(List& list, SegmentId id) {
  list.remove(arena_.table(), id);
  arena_.give_back(id);
  --segments_;
}

}  // namespace leasehold::store
