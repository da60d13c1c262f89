#include "load/keys.h"

#include <netinet/in.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <stdexcept>

namespace leasehold::bench {
namespace {

std::vector<std::uint32_t> read_trace(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<std::uint32_t> keys;
  for (std::uint32_t key = 0; file.read(reinterpret_cast<char*>(&key), sizeof key);) {
    keys.push_back(ntohl(key));
  }
  if (keys.empty() || file.gcount() != 0) {
    throw std::invalid_argument(path + " is not a file of 32-bit keys");
  }
  return keys;
}

}  // namespace

Zipf::Zipf(std::uint32_t count, double exponent)
    : count_(count),
      exponent_(exponent),
      low_(area(1.5) - 1),
      high_(area(count + 0.5)),
      sure_(2 - rank_at(area(2.5) - std::pow(2, -exponent))) {}

double Zipf::area(double rank) const {
  return exponent_ == 1 ? std::log(rank) : std::pow(rank, 1 - exponent_) / (1 - exponent_);
}

double Zipf::rank_at(double area) const {
  return exponent_ == 1 ? std::exp(area) : std::pow(area * (1 - exponent_), 1 / (1 - exponent_));
}

std::uint32_t Zipf::draw(Random& random) const {
  for (;;) {
    const double point = low_ + random.fraction() * (high_ - low_);
    const double exact = rank_at(point);
    const double rank = std::clamp(std::floor(exact + 0.5), 1.0, count_);
    if (rank - exact <= sure_ || point >= area(rank + 0.5) - std::pow(rank, -exponent_)) {
      return static_cast<std::uint32_t>(rank);
    }
  }
}

Keys::Keys(const Plan& plan)
    : first_(plan.first_key), count_(plan.keys), zipf_(plan.keys, plan.zipf) {
  if (plan.order == "zipf") {
    order_ = Order::zipf;
  } else if (plan.order == "sequence") {
    order_ = Order::sequence;
    length_ = count_;
  } else if (plan.order == "trace") {
    order_ = Order::trace;
    trace_ = read_trace(plan.trace);
    length_ = trace_.size();
  } else if (plan.order != "uniform") {
    throw std::invalid_argument("unknown order " + plan.order);
  }
}

std::uint32_t Keys::next(Random& random) {
  // Multiplying by a prime permutes the ranks, so that hot keys were not stored side by side.
  constexpr std::uint64_t prime = 2'654'435'761;
  switch (order_) {
    case Order::uniform:
      return first_ + random.below(count_);
    case Order::zipf:
      return first_ + static_cast<std::uint32_t>(zipf_.draw(random) * prime % count_);
    case Order::sequence:
      return first_ + static_cast<std::uint32_t>(visited_++);
    case Order::trace:
      break;
  }
  return trace_[visited_++ % length_];
}

}  // namespace leasehold::bench
