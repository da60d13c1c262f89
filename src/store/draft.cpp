#include "store/draft.h"

#include <algorithm>
#include <cassert>

namespace leasehold::store {

// The whole segments of a large value. Its item and its readers share it.
class Draft::Segments : public SharedBytes {
 public:
  explicit Segments(Arena& arena) : arena_(arena) {}
  Segments(const Segments&) = delete;
  Segments& operator=(const Segments&) = delete;
  ~Segments() { arena_.give_back(pieces); }

 private:
  Arena& arena_;
};

Draft::Draft(Arena& arena, std::size_t value_bytes, std::size_t trailer_bytes)
    : arena_(arena),
      segments_(Arena::segments_for(value_bytes) + 1),
      tail_bytes_(value_bytes - std::min(value_bytes, (segments_ - 1) * kSegmentBytes)),
      trailer_bytes_(trailer_bytes),
      bytes_missing_(value_bytes + trailer_bytes),
      bulk_(std::make_shared<Segments>(arena)) {
  assert(value_bytes > kMaxTailBytes && trailer_bytes <= kMaxTrailerBytes);
  bulk_->size = value_bytes - tail_bytes_;
}

Draft::~Draft() {
  if (last_ != nullptr) arena_.give_back(arena_.id_of(last_));
}

bool Draft::grow(std::size_t count) {
  assert(count <= segments_missing());
  std::vector<SegmentId> taken(count);
  if (!arena_.take_all(taken)) return false;
  add(taken);
  return true;
}

void Draft::grow_reserved() {
  std::vector<SegmentId> taken(segments_missing());
  std::ranges::generate(taken, [this] { return arena_.take(); });
  add(taken);
}

void Draft::add(std::span<const SegmentId> taken) {
  if (held_ == 0) {
    bulk_->pieces.reserve(segments_ - 1);
    room_.reserve(segments_);
  }
  for (const SegmentId id : taken) {
    char* const data = arena_.data(id);
    if (held_ + 1 == segments_) {
      last_ = data;
      room_.emplace_back(data, tail_bytes_ + trailer_bytes_);
    } else {
      room_.emplace_back(data, std::min(kSegmentBytes, bulk_->size - held_ * kSegmentBytes));
      bulk_->pieces.emplace_back(data, room_.back().size());
    }
    ++held_;
  }
  advance(0);  // The last may have nothing to hold.
}

void Draft::advance(std::size_t bytes) {
  bytes_missing_ -= bytes;
  for (; filled_ < held_ && bytes >= room_[filled_].size(); ++filled_) {
    bytes -= room_[filled_].size();
  }
  if (bytes != 0) room_[filled_] = room_[filled_].subspan(bytes);
}

std::size_t Draft::write(std::string_view bytes) {
  std::size_t written = 0;
  for (const std::span<char> piece : room()) {
    if (written == bytes.size()) break;
    written += bytes.copy(piece.data(), piece.size(), written);
  }
  advance(written);
  return written;
}

Value Draft::value() const { return {bulk_, {last_, tail_bytes_}}; }

}  // namespace leasehold::store
