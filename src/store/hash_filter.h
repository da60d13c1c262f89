#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace leasehold::store {

// A Bloom filter for up to about ten thousand hashes. It has one writer at a time, beside whom any
// thread may call may_hold().
class HashFilter {
 public:
  [[nodiscard]] bool may_hold(std::uint64_t hash) const {
    return (~words_[word_of(hash)].load(std::memory_order_relaxed) & bits_of(hash)) == 0;
  }

  void add(std::uint64_t hash) {
    if (may_hold(hash)) return;
    words_[word_of(hash)].fetch_or(bits_of(hash), std::memory_order_relaxed);
    ++added_;
  }

  // Whether enough have been added to be worth a rebuild().
  [[nodiscard]] bool is_cluttered() const { return added_ >= kWords; }

  // Keeps only the hashes that `for_each` passes to its argument. These never seem absent.
  template <class ForEach>
  void rebuild(ForEach for_each) {
    std::vector<std::uint64_t> words(kWords);
    for_each([&](std::uint64_t hash) { words[word_of(hash)] |= bits_of(hash); });
    for (std::size_t index = 0; index < kWords; ++index) {
      words_[index].store(words[index], std::memory_order_relaxed);
    }
    added_ = 0;
  }

 private:
  static constexpr std::size_t kWords = 2048;

  // Both go by the upper half, since the lower one chooses the keys that are added.
  [[nodiscard]] static std::size_t word_of(std::uint64_t hash) { return (hash >> 32) % kWords; }
  [[nodiscard]] static std::uint64_t bits_of(std::uint64_t hash) {
    const auto bit = [hash](unsigned shift) { return std::uint64_t{1} << (hash >> shift) % 64; };
    return bit(46) | bit(52) | bit(58);
  }

  std::array<std::atomic<std::uint64_t>, kWords> words_{};
  std::size_t added_ = 0;
};

}  // namespace leasehold::store
