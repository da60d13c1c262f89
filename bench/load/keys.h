#pragma once

#include <cstdint>
#include <vector>

#include "load/plan.h"

namespace leasehold::bench {

// SplitMix64: the standard engines would be a tenth of the generator's time.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint32_t below(std::uint32_t bound) {
    return static_cast<std::uint32_t>((next() >> 32) * bound >> 32);
  }
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  std::uint64_t state_;
};

// Draws rank r of 1..count with probability proportional to r^-exponent, exactly and without a
// table, by Hörmann and Derflinger's rejection-inversion.
class Zipf {
 public:
  Zipf(std::uint32_t count, double exponent);
  std::uint32_t draw(Random& random) const;

 private:
  [[nodiscard]] double area(double rank) const;
  [[nodiscard]] double rank_at(double area) const;

  double count_, exponent_, low_, high_, sure_;
};

// The numbers of the keys that a plan visits.
class Keys {
 public:
  explicit Keys(const Plan& plan);

  [[nodiscard]] bool exhausted() const { return visited_ >= length_; }
  std::uint32_t next(Random& random);

 private:
  enum class Order : std::uint8_t { uniform, zipf, sequence, trace };

  Order order_ = Order::uniform;
  std::uint32_t first_, count_;
  Zipf zipf_;
  std::vector<std::uint32_t> trace_;
  std::uint64_t visited_ = 0;
  std::uint64_t length_ = UINT64_MAX;
};

}  // namespace leasehold::bench
