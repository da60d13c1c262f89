#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <vector>

namespace leasehold::lease {

// An endless array of zeroed elements. Memory is taken a small page at a time, when one is first
// written, so growing it never copies or pauses.
template <class Element>
class PagedArray {
 public:
  static constexpr std::size_t kPageElements = 1024 / sizeof(Element);

  explicit PagedArray(std::pmr::memory_resource& memory) : memory_(&memory) {}
  ~PagedArray() { truncate(0); }
  PagedArray(const PagedArray&) = delete;
  PagedArray& operator=(const PagedArray&) = delete;

  // Null stands for an element that is still zero.
  [[nodiscard]] Element* find(std::size_t index) const {
    const std::size_t number = index / kPageElements;
    Page* const page = number < pages_.size() ? pages_[number] : nullptr;
    return page != nullptr ? &(*page)[index % kPageElements] : nullptr;
  }

  [[nodiscard]] Element& operator[](std::size_t index) {
    const std::size_t number = index / kPageElements;
    if (number >= pages_.size()) pages_.resize(number + 1);
    if (pages_[number] == nullptr) pages_[number] = memory_.new_object<Page>();
    return (*pages_[number])[index % kPageElements];
  }

  // Frees the pages that lie wholly at or beyond the index.
  void truncate(std::size_t size) {
    for (; pages_.size() * kPageElements >= size + kPageElements; pages_.pop_back()) {
      if (pages_.back() != nullptr) memory_.delete_object(pages_.back());
    }
    if (size == 0) pages_.shrink_to_fit();
  }

 private:
  using Page = std::array<Element, kPageElements>;

  std::pmr::polymorphic_allocator<> memory_;
  std::vector<Page*> pages_;
};

}  // namespace leasehold::lease
