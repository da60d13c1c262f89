#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace leasehold::bench {

// One run of the generator. Each field is set by an argument `name=value`.
struct Plan {
  std::uint16_t port = 11211;
  std::string dialect = "text";  // `text`, `leased` (meta commands with leases) or `resp`.
  int server_pid = 0;            // Whose CPU time to report.

  std::uint32_t connections = 64;
  std::uint32_t depth = 1;  // Closed loop: requests sent together once the last were all answered.
  std::uint32_t rate = 0;   // Requests a second whatever the replies do; 0 for a closed loop.
  double seconds = 0;       // 0: until a `sequence` or `trace` ends.
  std::uint32_t spin = 1;   // Never sleep, so that no server pays for waking the generator.

  std::string order = "uniform";  // `uniform`, `zipf`, `sequence` or `trace`.
  std::uint32_t keys = 1'000'000;
  std::uint32_t first_key = 0;
  double zipf = 1;
  std::string trace;  // A file of big-endian 32-bit keys.
  std::uint64_t seed = 1;

  std::uint32_t key_bytes = 20;
  std::uint32_t value_bytes = 100;
  std::uint32_t value_spread = 0;  // Each write is up to this much shorter or longer.
  std::uint32_t ttl = 0;

  std::uint32_t gets = 90;  // Percentages. The rest are sets.
  std::uint32_t deletes = 0;
  std::uint32_t keys_per_get = 1;
  std::uint32_t fill = 0;  // Look-aside: write the value after each miss.
};

// Throws std::invalid_argument.
Plan parse_plan(std::span<char*> arguments);

}  // namespace leasehold::bench
