#include "net/buffers.h"

#include <algorithm>
#include <utility>

namespace leasehold::net {

void Input::append(std::string_view more) {
  const std::size_t size = bytes_.size() + more.size();
  if (capacity_ == 0) {
    // A driver fills its buffers in order, so a long request usually arrives in adjacent ones.
    if (bytes_.empty()) bytes_ = more.substr(0, 0);
    if (bytes_.data() + bytes_.size() == more.data()) {
      bytes_ = {bytes_.data(), size};
      return;
    }
  }
  if (capacity_ == 0 || bytes_.data() - storage_.get() + size > capacity_) {
    resize_storage(size + bytes_.size() / 2);
  }
  // Not ranges::copy, which GCC 12's library does a byte at a time.
  more.copy(storage_.get() + (bytes_.data() - storage_.get()) + bytes_.size(), more.size());
  bytes_ = {bytes_.data(), size};
}

void Input::keep_some() {
  if (capacity_ == 0 || bytes_.size() < capacity_ / 2) resize_storage(0);
}

void Input::resize_storage(std::size_t capacity) {
  capacity_ = std::max(capacity, bytes_.size());
  auto storage = capacity_ == 0 ? nullptr : std::make_unique_for_overwrite<char[]>(capacity_);
  bytes_.copy(storage.get(), bytes_.size());
  bytes_ = {storage.get(), bytes_.size()};
  storage_ = std::move(storage);
}

Backlog::Backlog(std::span<const Piece> pieces, std::size_t already_sent) {
  std::vector<bool> borrowed;
  std::size_t borrowed_bytes = 0;
  for (const Piece& piece : pieces) {
    const std::size_t sent = std::min(already_sent, piece.bytes.size());
    already_sent -= sent;
    if (sent == piece.bytes.size()) continue;
    unsent_.push_back(to_iovec(piece.bytes.substr(sent)));
    borrowed.push_back(!piece.owner);
    if (piece.owner && (owners_.empty() || owners_.back() != piece.owner)) {
      owners_.push_back(piece.owner);
    }
    if (!piece.owner) borrowed_bytes += unsent_.back().iov_len;
  }
  copies_.resize(borrowed_bytes);
  char* copy = copies_.data();
  for (std::size_t index = 0; index < unsent_.size(); ++index) {
    if (!borrowed[index]) continue;
    iovec& piece = unsent_[index];
    const char* original = static_cast<const char*>(std::exchange(piece.iov_base, copy));
    copy = std::copy_n(original, piece.iov_len, copy);
  }
}

void Backlog::consume(std::size_t count) {
  while (count > 0) {
    iovec& piece = unsent_[next_];
    const std::size_t taken = std::min(count, piece.iov_len);
    piece = {static_cast<char*>(piece.iov_base) + taken, piece.iov_len - taken};
    count -= taken;
    if (piece.iov_len == 0) ++next_;
  }
}

std::size_t Backlog::heap_bytes() const {
  return sizeof(*this) + copies_.capacity() + owners_.capacity() * sizeof(Piece::owner) +
         unsent_.capacity() * sizeof(iovec);
}

}  // namespace leasehold::net
