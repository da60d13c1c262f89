#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "model/value.h"
#include "store/record.h"

namespace leasehold::store {

// Holds the references to large values' segments, since records are plain bytes and cannot.
class SharedValues {
 public:
  using Pointer = std::shared_ptr<const SharedBytes>;

  // `hash` is that of its key.
  [[nodiscard]] Record::Shared add(Pointer value, std::uint64_t hash) {
    if (vacant_.empty()) {
      vacant_.push_back(static_cast<std::uint32_t>(slots_.size()));
      slots_.emplace_back();
    }
    const Record::Shared shared{vacant_.back(), static_cast<std::uint32_t>(value->size)};
    vacant_.pop_back();
    segments_ += value->pieces.size();
    slots_[shared.slot] = {std::move(value), hash};
    return shared;
  }

  void remove(Record::Shared shared) {
    segments_ -= slots_[shared.slot].value->pieces.size();
    slots_[shared.slot].value.reset();
    vacant_.push_back(shared.slot);
  }

  [[nodiscard]] const Pointer& operator[](Record::Shared shared) const {
    return slots_[shared.slot].value;
  }
  [[nodiscard]] std::size_t segments() const { return segments_; }

  // With the vacant ones.
  [[nodiscard]] std::size_t slots() const { return slots_.size(); }
  [[nodiscard]] std::optional<std::uint64_t> hash_in(std::size_t slot) const {
    if (slot >= slots_.size() || !slots_[slot].value) return std::nullopt;
    return slots_[slot].hash;
  }

 private:
  struct Slot {
    Pointer value;
    std::uint64_t hash = 0;
  };

  std::deque<Slot> slots_;
  std::vector<std::uint32_t> vacant_;
  std::size_t segments_ = 0;
};

}  // namespace leasehold::store
