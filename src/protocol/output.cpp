#include "protocol/output.h"

#include <algorithm>
#include <utility>

namespace leasehold::protocol {

void Output::clear() {
  end_ = referred_bytes_ = 0;
  references_.clear();
}

void Output::grow(std::size_t bytes) {
  const std::size_t capacity = std::max(end_ + bytes, 2 * capacity_);
  auto buffer = std::make_unique_for_overwrite<char[]>(capacity);
  std::copy_n(buffer_.get(), end_, buffer.get());
  buffer_ = std::move(buffer);
  capacity_ = capacity;
}

void Output::refer(const std::shared_ptr<const SharedBytes>& shared) {
  for (const std::string_view piece : shared->pieces) {
    if (!piece.empty()) references_.push_back({end_, piece, shared});
  }
  referred_bytes_ += shared->size;
}

}  // namespace leasehold::protocol
