#include "protocol/output.h"

#include <algorithm>
#include <utility>

namespace leasehold::protocol {

void Output::swap(Output& other) noexcept {
  std::swap(buffer_, other.buffer_);
  std::swap(capacity_, other.capacity_);
  std::swap(begin_, other.begin_);
  std::swap(end_, other.end_);
  std::swap(references_, other.references_);
  std::swap(referred_bytes_, other.referred_bytes_);
}

std::size_t Output::gather(std::span<std::string_view> pieces) const {
  std::size_t count = 0;
  const auto add = [&](std::string_view piece) {
    if (!piece.empty() && count < pieces.size()) pieces[count++] = piece;
  };
  std::size_t offset = begin_;
  for (const Reference& reference : references_) {
    if (count == pieces.size()) return count;
    add({buffer_.get() + offset, reference.offset - offset});
    add(reference.bytes);
    offset = reference.offset;
  }
  add({buffer_.get() + offset, end_ - offset});
  return count;
}

void Output::consume(std::size_t bytes) {
  auto reference = references_.begin();
  for (; reference != references_.end(); ++reference) {
    const std::size_t copied = std::min(bytes, reference->offset - begin_);
    const std::size_t referred = std::min(bytes - copied, reference->bytes.size());
    begin_ += copied;
    reference->bytes.remove_prefix(referred);
    referred_bytes_ -= referred;
    bytes -= copied + referred;
    if (!reference->bytes.empty()) break;
  }
  references_.erase(references_.begin(), reference);
  begin_ += bytes;
  if (empty()) begin_ = end_ = 0;
}

void Output::grow(std::size_t bytes) {
  constexpr std::size_t kSmallest = 512;
  const std::size_t kept = end_ - begin_;
  const std::size_t capacity = std::max({kept + bytes, 2 * kept, capacity_, kSmallest});
  auto buffer = std::make_unique_for_overwrite<char[]>(capacity);
  std::copy_n(buffer_.get() + begin_, kept, buffer.get());
  for (Reference& reference : references_) reference.offset -= begin_;
  buffer_ = std::move(buffer);
  capacity_ = capacity;
  begin_ = 0;
  end_ = kept;
}

void Output::refer(const std::shared_ptr<const SharedBytes>& shared) {
  for (const std::string_view piece : shared->pieces) {
    if (!piece.empty()) references_.push_back({end_, piece, shared});
  }
  referred_bytes_ += shared->size;
}

}  // namespace leasehold::protocol
