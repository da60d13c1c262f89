// leasehold-bench-load NAME=VALUE... runs one plan (see plan.h) and prints its tally as JSON.

#include <cinttypes>
#include <cstdio>
#include <exception>

#include "load/generator.h"

int main(int argc, char** argv) try {
  using namespace leasehold::bench;
  const Tally tally = generate(parse_plan({argv + 1, argv + argc}));
  std::printf(R"({"operations": %)" PRIu64 R"(, "hits": %)" PRIu64 R"(, "misses": %)" PRIu64
              R"(, "repeats": %)" PRIu64 R"(, "refused": %)" PRIu64 ", ",
              tally.operations, tally.hits, tally.misses, tally.repeats, tally.refused);
  std::printf(R"("seconds": %f, "server_cpu_seconds": %f, )", tally.seconds,
              tally.server_cpu_seconds);
  std::printf("\"p50\": %f, \"p99\": %f, \"p999\": %f, \"longest\": %f}\n",
              tally.latency.microseconds(0.5), tally.latency.microseconds(0.99),
              tally.latency.microseconds(0.999), tally.latency.microseconds(1));
} catch (const std::exception& error) {
  std::fprintf(stderr, "leasehold-bench-load: %s\n", error.what());
  return 1;
}
