#include "cache/record_share.h"

namespace leasehold::cache {

RecordShare::RecordShare(store::Arena* arena, std::size_t ceiling_bytes) : Share(0) {
  if (arena != nullptr) slabs_.emplace(*arena);
  set_ceiling(ceiling_bytes);
}

// An eighth is left for the free blocks in its segments.
void RecordShare::set_ceiling(std::size_t bytes) {
  ceiling_ = bytes;
  set_limit(bytes / 8 * 7);
}

void RecordShare::trim() {
  if (slabs_) slabs_->trim();
}

std::size_t RecordShare::bytes() const { return slabs_ ? slabs_->held_bytes() : Share::bytes(); }

bool RecordShare::full() const {
  return slabs_ ? block_bytes_ >= limit() || slabs_->held_bytes() > ceiling_ : Share::full();
}

void* RecordShare::do_allocate(std::size_t bytes, std::size_t alignment) {
  if (!slabs_) return Share::do_allocate(bytes, alignment);
  block_bytes_ += store::Slabs::rounded(bytes);
  return slabs_->allocate(bytes);
}

void RecordShare::do_deallocate(void* block, std::size_t bytes, std::size_t alignment) {
  if (!slabs_) return Share::do_deallocate(block, bytes, alignment);
  block_bytes_ -= store::Slabs::rounded(bytes);
  slabs_->free(block, bytes);
}

void LockedRecordShare::set_ceiling(std::size_t bytes) {
  const std::lock_guard lock{mutex_};
  RecordShare::set_ceiling(bytes);
}

void LockedRecordShare::trim() {
  const std::lock_guard lock{mutex_};
  RecordShare::trim();
}

std::size_t LockedRecordShare::bytes() const {
  const std::lock_guard lock{mutex_};
  return RecordShare::bytes();
}

bool LockedRecordShare::full() const {
  const std::lock_guard lock{mutex_};
  return RecordShare::full();
}

bool LockedRecordShare::half_full() const {
  const std::lock_guard lock{mutex_};
  return RecordShare::bytes() > limit() / 2;
}

void* LockedRecordShare::do_allocate(std::size_t bytes, std::size_t alignment) {
  const std::lock_guard lock{mutex_};
  return RecordShare::do_allocate(bytes, alignment);
}

void LockedRecordShare::do_deallocate(void* block, std::size_t bytes, std::size_t alignment) {
  const std::lock_guard lock{mutex_};
  RecordShare::do_deallocate(block, bytes, alignment);
}

}  // namespace leasehold::cache
