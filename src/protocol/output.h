#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <string_view>
#include <vector>

#include "model/value.h"

namespace leasehold::protocol {

// Bytes waiting to be sent: small ones copied into one growing buffer, and large values held by
// reference between them.
class Output {
 public:
  // Room for up to `bytes` more. Write there, then pass the end of what was written to commit.
  [[nodiscard]] char* reserve(std::size_t bytes) {
    if (capacity_ - end_ < bytes) grow(bytes);
    return buffer_.get() + end_;
  }
  void commit(const char* end) { end_ = static_cast<std::size_t>(end - buffer_.get()); }

  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(reserve(bytes.size()), bytes.data(), bytes.size());
    end_ += bytes.size();
  }
  void append(const Value& value) {
    if (value.shared) refer(value.shared);
    append(value.tail);
  }

  // Those held by reference included.
  [[nodiscard]] std::size_t size() const { return end_ + referred_bytes_; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  // The part of size() that is held by reference.
  [[nodiscard]] std::size_t referred_bytes() const { return referred_bytes_; }
  // Of the buffer. Assign a new Output to give it back.
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  // Calls `visitor(bytes, owner)` for all bytes, in order. The owner is null for bytes in the
  // buffer, which may be none, and stay valid until the next append.
  template <typename Visitor>
  void visit(Visitor visitor) const {
    std::size_t offset = 0;
    for (const Reference& reference : references_) {
      visitor(std::string_view(buffer_.get() + offset, reference.offset - offset), nullptr);
      visitor(reference.bytes, reference.owner);
      offset = reference.offset;
    }
    visitor(std::string_view(buffer_.get() + offset, end_ - offset), nullptr);
  }
  void clear();

 private:
  // A piece of a shared value, to be sent before the buffer's byte at `offset`.
  struct Reference {
    std::size_t offset = 0;
    std::string_view bytes;
    std::shared_ptr<const SharedBytes> owner;
  };

  void grow(std::size_t bytes);
  void refer(const std::shared_ptr<const SharedBytes>& shared);

  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
  std::size_t end_ = 0;
  std::vector<Reference> references_;
  std::size_t referred_bytes_ = 0;
};

}  // namespace leasehold::protocol
