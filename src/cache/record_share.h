#pragma once

#include <cstddef>
#include <mutex>
#include <optional>

#include "lease/share.h"
#include "store/arena.h"
#include "store/slabs.h"

namespace leasehold::cache {

// A share that grows into the items' memory, a segment at a time, and gives it back as it shrinks.
// With no arena, it is a fixed reserve on the heap.
class RecordShare : public lease::Share {
 public:
  RecordShare(store::Arena* arena, std::size_t ceiling_bytes);

  void set_ceiling(std::size_t bytes);
  // Gives back empty segments.
  void trim();

  [[nodiscard]] std::size_t bytes() const override;
  [[nodiscard]] bool full() const override;

 protected:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override;

 private:
  std::optional<store::Slabs> slabs_;
  std::size_t ceiling_ = 0;
  std::size_t block_bytes_ = 0;
};

// The same, for tables that different threads own.
class LockedRecordShare final : public RecordShare {
 public:
  using RecordShare::RecordShare;

  void set_ceiling(std::size_t bytes);
  void trim();

  [[nodiscard]] std::size_t bytes() const override;
  [[nodiscard]] bool full() const override;
  [[nodiscard]] bool half_full() const;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* block, std::size_t bytes, std::size_t alignment) override;

  mutable std::mutex mutex_;  // Taken after a shard's, and before the arena's.
};

}  // namespace leasehold::cache
