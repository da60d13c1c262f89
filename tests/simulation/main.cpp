#include <cinttypes>
#include <cstdio>

#include "base/parse.h"
#include "simulation.h"
#include "world.h"

int main(int argc, char** argv) {
  using namespace leasehold;
  const auto first_seed = argc == 3 ? parse_number<std::uint64_t>(argv[1]) : std::nullopt;
  const auto operations = argc == 3 ? parse_number<std::uint64_t>(argv[2]) : std::nullopt;
  if (!first_seed || !operations) {
    std::fputs("usage: simulate FIRST_SEED OPERATIONS\n", stderr);
    return 2;
  }
  simulation::Tally total;
  std::uint64_t seed = *first_seed;
  try {
    for (; total.operations < *operations; ++seed) {
      const simulation::Tally run = simulation::simulate(seed);
      total.operations += run.operations;
      total.answers_judged += run.answers_judged;
      total.bystander_writes += run.bystander_writes;
      total.bystander_writes_harmed += run.bystander_writes_harmed;
    }
  } catch (const simulation::Violation& violation) {
    std::printf("%s\nReplay it with: simulate %" PRIu64 " 1\n", violation.what(), seed);
    return 1;
  }
  std::printf("%" PRIu64 " seeds, %" PRIu64 " operations, %" PRIu64 " values judged, %" PRIu64
              " of %" PRIu64 " bystanders' writes harmed: no violation\n",
              seed - *first_seed, total.operations, total.answers_judged,
              total.bystander_writes_harmed, total.bystander_writes);
}
