#pragma once

#include <cstdint>

namespace leasehold::simulation {

struct Tally {
  std::uint64_t operations = 0;
  std::uint64_t answers_judged = 0;
  std::uint64_t bystander_writes = 0;
  std::uint64_t bystander_writes_harmed = 0;  // By the guard's approximations.
};

// One run, decided entirely by the seed: a storm of faults, then fast writes with no faults, in
// which nobody may starve, then quiet, in which every key must end up cached. Throws Violation.
[[nodiscard]] Tally simulate(std::uint64_t seed);

}  // namespace leasehold::simulation
