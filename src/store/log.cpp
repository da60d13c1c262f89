#include "store/log.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>

#include "store/tuning.h"

namespace leasehold::store {
namespace {

constexpr std::size_t kHoleHeaderBytes = 3;

void write_hole(char* at, std::size_t bytes) {
  if (bytes < kHoleHeaderBytes) {
    std::memset(at, static_cast<int>(Marker::one_byte_hole), bytes);
    return;
  }
  save(at, Marker::hole);
  save(at + 1, static_cast<std::uint16_t>(bytes));
}

// 0 when no hole begins here.
std::size_t hole_bytes(const char* at) {
  const auto marker = load<Marker>(at);
  if (marker == Marker::hole) return load<std::uint16_t>(at + 1);
  return marker == Marker::one_byte_hole ? 1 : 0;
}

}  // namespace

Log::Log(Arena& arena, std::size_t purgeable_bytes)
    : arena_(arena),
      table_(arena.table()),
      alignment_mask_((std::size_t{1} << arena.alignment_bits()) - 1),
      purgeable_bytes_(purgeable_bytes) {}

std::size_t Log::room(Queue queue) const {
  const SegmentId open = lane(queue).open;
  return open == kNoSegment ? 0 : kSegmentBytes - table_[open].end;
}

char* Log::append(Queue queue, std::size_t bytes) {
  assert(bytes <= kSegmentBytes);
  if (room(queue) < bytes) open_segment(queue);
  const SegmentId id = lane(queue).open;
  Segment& open = table_[id];
  char* const entry = arena_.data(id) + open.end;
  open.end = static_cast<std::uint16_t>(open.end + aligned(bytes));
  open.live = static_cast<std::uint16_t>(open.live + aligned(bytes));
  open.stamp = arena_.clock();
  return entry;
}

bool Log::resize(char* entry, std::size_t old_bytes, std::size_t new_bytes) {
  const std::size_t before = aligned(old_bytes);
  const std::size_t after = aligned(new_bytes);
  if (before == after) return true;
  const SegmentId id = arena_.id_of(entry);
  const char* const end = arena_.data(id) + table_[id].end;
  std::size_t space = before;
  while (space < after) {
    const std::size_t hole = entry + space < end ? hole_bytes(entry + space) : 0;
    if (hole == 0) return false;
    space += hole;
  }
  write_hole(entry + after, space - after);
  add_dead_bytes(id, static_cast<std::ptrdiff_t>(before - after));
  return true;
}

void Log::release(char* entry, std::size_t bytes) {
  write_hole(entry, aligned(bytes));
  add_dead_bytes(arena_.id_of(entry), static_cast<std::ptrdiff_t>(aligned(bytes)));
}

void Log::add_shared_bytes(Queue queue, std::size_t bytes) {
  lane(queue).shared_bytes += bytes;
  if (lane(queue).shared_bytes >= kSharedBytesPerSegment) close_segment(queue);
}

void Log::count_stale(Record record, int sign) {
  const auto bytes = static_cast<int>(std::min(record.total_bytes(), kSegmentBytes));
  segment_of(record.data()).stale_bytes += static_cast<std::uint32_t>(sign * bytes);
  rank(arena_.id_of(record.data()));
}

void Log::note_times(Record record) {
  Earliest times = record.earliest();
  if (times.expiry == kNever && times.stale == kNever) return;
  earliest_.include(times);
  const SegmentId id = arena_.id_of(record.data());
  times.include(table_[id].earliest);
  set_times(id, times);
}

void Log::set_times(SegmentId id, const Earliest& times) {
  const Instant before = std::exchange(table_[id].earliest, times).expiry;
  if (times.expiry == before) return;
  if (before != kNever) by_expiry_.erase({before, id});
  if (times.expiry != kNever) by_expiry_.emplace(times.expiry, id);
}

char* Log::next_entry(SegmentId id, std::size_t& offset) const {
  while (offset < table_[id].end) {
    char* const entry = arena_.data(id) + offset;
    if (const std::size_t hole = hole_bytes(entry)) {
      offset += hole;
      continue;
    }
    offset += aligned(Fragment::begins_at(entry) ? Fragment{entry}.total_bytes()
                                                 : Record{entry}.shape().record_bytes());
    return entry;
  }
  return nullptr;
}

SegmentId Log::most_wasteful(std::size_t min_dead_bytes) const {
  if (waste_ranks_ == 0) return kNoSegment;
  const auto rank = static_cast<std::size_t>(std::bit_width(waste_ranks_)) - 1;
  return rank * kRankBytes >= min_dead_bytes ? by_waste_[rank].front() : kNoSegment;
}

void Log::start_emptying(SegmentId id) {
  Lane& owner = lane(table_[id].queue);
  if (owner.open == id) owner.open = kNoSegment;
  table_[id].compactable = false;
  rank(id);
}

void Log::drop(SegmentId id) {
  Segment& dropped = table_[id];
  if (hand_ == id) static_cast<void>(next_to_sweep());
  dropped.stale_bytes = 0;
  set_times(id, {});
  start_emptying(id);
  lane(dropped.queue).segments.remove(table_, id);
  dead_bytes_ -= dropped.dead();
  --segments_;
  arena_.give_back(id);
}

void Log::clear() {
  for (const Lane& each : lanes_) {
    while (!each.segments.empty()) drop(each.segments.front());
  }
  earliest_ = {};
}

void Log::start_sweep() {
  earliest_ = {};
  hand_ = oldest(oldest(Queue::small) != kNoSegment ? Queue::small : Queue::main);
}

SegmentId Log::next_to_sweep() {
  const SegmentId id = hand_;
  hand_ = table_[id].by_age.next;
  if (hand_ == kNoSegment && table_[id].queue == Queue::small) hand_ = oldest(Queue::main);
  return id;
}

void Log::open_segment(Queue queue) {
  close_segment(queue);
  Lane& owner = lane(queue);
  owner.open = arena_.take();
  owner.shared_bytes = 0;
  table_[owner.open].queue = queue;
  owner.segments.push_back(table_, owner.open);
  ++segments_;
}

void Log::close_segment(Queue queue) {
  const SegmentId id = std::exchange(lane(queue).open, kNoSegment);
  if (id == kNoSegment) return;
  table_[id].compactable = true;
  rank(id);
}

void Log::add_dead_bytes(SegmentId id, std::ptrdiff_t bytes) {
  Segment& holed = table_[id];
  holed.live = static_cast<std::uint16_t>(holed.live - bytes);
  dead_bytes_ += static_cast<std::size_t>(bytes);
  // It was closed early for large values that may be gone now, so its unused end is a hole too.
  if (const std::size_t unused = kSegmentBytes - holed.end;
      holed.compactable && unused >= kWorthCompactingBytes) {
    write_hole(arena_.data(id) + holed.end, unused);
    holed.end = kSegmentBytes;
    dead_bytes_ += unused;
  }
  rank(id);
}

// Puts a segment on the lists that its counts call for.
void Log::rank(SegmentId id) {
  Segment& ranked = table_[id];
  const auto waste = static_cast<std::uint8_t>(ranked.compactable ? ranked.dead() / kRankBytes : 0);
  if (waste != ranked.waste_rank) {
    if (ranked.waste_rank != 0) by_waste_[ranked.waste_rank].remove(table_, id);
    if (by_waste_[ranked.waste_rank].empty())
      waste_ranks_ &= ~(std::uint64_t{1} << ranked.waste_rank);
    if (waste != 0) {
      by_waste_[waste].push_back(table_, id);
      waste_ranks_ |= std::uint64_t{1} << waste;
    }
    ranked.waste_rank = waste;
  }
  const bool purgeable =
      ranked.stale_bytes != 0 && ranked.stale_bytes + ranked.dead() >= purgeable_bytes_;
  if (purgeable == ranked.purgeable) return;
  ranked.purgeable = purgeable;
  if (purgeable) {
    purgeable_.push_back(table_, id);
  } else {
    purgeable_.remove(table_, id);
  }
}

}  // namespace leasehold::store
