#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "model/value.h"

namespace leasehold::protocol {

// Bytes waiting to be sent: small ones copied into one growing buffer, and large values held by
// reference between them. Appending may move the buffer, so while the kernel reads from one Output,
// write to another and swap them. Moving an Output does not move its bytes.
class Output {
 public:
  Output() = default;
  Output(Output&& other) noexcept { swap(other); }
  Output& operator=(Output&& other) noexcept {
    Output(std::move(other)).swap(*this);
    return *this;
  }
  void swap(Output& other) noexcept;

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

  // Bytes not yet consumed, those held by reference included.
  [[nodiscard]] std::size_t size() const { return end_ - begin_ + referred_bytes_; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  // The part of size() that is held by reference.
  [[nodiscard]] std::size_t referred_bytes() const { return referred_bytes_; }
  // Of the buffer. Assign a new Output to give it back.
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  // Fills `pieces` with the first unconsumed bytes, in order, and returns how many it used. They
  // stay valid until the next append or consume.
  [[nodiscard]] std::size_t gather(std::span<std::string_view> pieces) const;
  // Calls `visitor(bytes, owner)` for all unconsumed bytes, in order. The owner is null for bytes
  // in the buffer, and those may be none.
  template <typename Visitor>
  void visit(Visitor visitor) const {
    std::size_t offset = begin_;
    for (const Reference& reference : references_) {
      visitor(std::string_view(buffer_.get() + offset, reference.offset - offset), nullptr);
      visitor(reference.bytes, reference.owner);
      offset = reference.offset;
    }
    visitor(std::string_view(buffer_.get() + offset, end_ - offset), nullptr);
  }
  // Drops the first `bytes`, at most size().
  void consume(std::size_t bytes);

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
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::vector<Reference> references_;
  std::size_t referred_bytes_ = 0;
};

}  // namespace leasehold::protocol
