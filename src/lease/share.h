#pragma once

#include <cstddef>
#include <memory_resource>

namespace leasehold::lease {

// A part of the cache's memory, for some tables. It never refuses an allocation: while it is full,
// its users must forget or go without. This one draws on the heap. Not thread-safe.
class Share : public std::pmr::memory_resource {
 public:
  explicit Share(std::size_t limit_bytes) : limit_(limit_bytes) {}

  void set_limit(std::size_t bytes) { limit_ = bytes; }
  [[nodiscard]] std::size_t limit() const { return limit_; }
  [[nodiscard]] virtual std::size_t bytes() const { return bytes_; }
  [[nodiscard]] virtual bool full() const { return bytes_ >= limit_; }

 protected:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    bytes_ += bytes + kHeapOverhead;
    return ::operator new(bytes);
  }
  void do_deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) override {
    bytes_ -= bytes + kHeapOverhead;
    ::operator delete(block);
  }

 private:
  static constexpr std::size_t kHeapOverhead = 16;

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  std::size_t limit_;
  std::size_t bytes_ = 0;
};

}  // namespace leasehold::lease
