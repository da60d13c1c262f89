#pragma once

#include <cstddef>

namespace leasehold::store {

inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

// Zeroed address space, aligned for huge pages. It costs memory only where it is touched.
class Mapping {
 public:
  // Throws std::system_error when the space cannot be reserved.
  explicit Mapping(std::size_t bytes);
  ~Mapping();
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;

  template <typename T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data_);
  }

  // Asks for huge pages where they lie wholly within the first `bytes`, and nowhere else.
  void use_huge_pages(std::size_t bytes);
  // Returns the whole pages of a range to the system. They stay readable.
  void discard(std::size_t offset, std::size_t bytes);

 private:
  std::size_t bytes_;
  void* reserved_;
  void* data_;
};

}  // namespace leasehold::store
