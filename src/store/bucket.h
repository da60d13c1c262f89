#pragma once

#include <array>
#include <cstdint>

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "store/bytes.h"

namespace leasehold::store {

// One cache line of the index: twelve entries, each a byte of the hash and a 34-bit location.
struct alignas(64) Bucket {
  static constexpr unsigned kSlots = 12;
  static constexpr unsigned kAllSlots = (1U << kSlots) - 1;
  static constexpr std::uint8_t kEmpty = 0;
  static constexpr std::uint8_t kMaxOverflow = 255;

  // The first 16 bytes, which one instruction compares.
  using Front [[gnu::vector_size(16), gnu::may_alias]] = std::uint8_t;

  std::array<std::uint8_t, kSlots> tags;
  std::array<std::uint8_t, kSlots / 4> high;  // The top two bits of each location.
  // Entries that found this bucket full and lie further on. Sticks at its maximum.
  std::uint8_t overflow;
  std::array<std::uint32_t, kSlots> low;

  [[nodiscard]] static std::uint8_t tag_of(std::uint64_t hash) {
    const auto tag = static_cast<std::uint8_t>(hash);
    return tag == kEmpty ? 1 : tag;
  }

  // A bit for each slot with this tag.
  [[nodiscard]] static unsigned match(Front front, std::uint8_t tag) {
    const auto equal = front == tag;
#if defined(__SSE2__)
    return static_cast<unsigned>(_mm_movemask_epi8(reinterpret_cast<__m128i>(equal))) & kAllSlots;
#elif defined(__aarch64__)
    const uint8x16_t weights{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 0, 0, 0, 0};
    const uint8x16_t bits = vandq_u8(reinterpret_cast<uint8x16_t>(equal), weights);
    return vaddv_u8(vget_low_u8(bits)) | unsigned{vaddv_u8(vget_high_u8(bits))} << 8;
#else
    unsigned slots = 0;
    for (unsigned slot = 0; slot < kSlots; ++slot) slots |= (equal[slot] & 1U) << slot;
    return slots;
#endif
  }

  [[nodiscard]] const Front* front() const { return reinterpret_cast<const Front*>(this); }
  [[nodiscard]] unsigned match(std::uint8_t tag) const { return match(*front(), tag); }
  [[nodiscard]] unsigned occupied() const { return match(kEmpty) ^ kAllSlots; }

  [[nodiscard]] std::uint64_t location(unsigned slot) const {
    return join(high[slot / 4], low[slot], slot);
  }
  [[nodiscard]] std::uint64_t racy_location(unsigned slot) const {
    return join(racy_load(&high[slot / 4]), racy_load(&low[slot]), slot);
  }
  void set_location(unsigned slot, std::uint64_t location) {
    const unsigned shift = slot % 4 * 2;
    std::uint8_t& bits = high[slot / 4];
    bits = static_cast<std::uint8_t>((bits & ~(3U << shift)) | location >> 32 << shift);
    low[slot] = static_cast<std::uint32_t>(location);
  }

 private:
  [[nodiscard]] static std::uint64_t join(std::uint64_t high, std::uint32_t low, unsigned slot) {
    return (high >> slot % 4 * 2 & 3) << 32 | low;
  }
};
static_assert(sizeof(Bucket) == 64);

}  // namespace leasehold::store
