#pragma once

#include <chrono>
#include <cstddef>
#include <vector>

#include "model/clock.h"

namespace leasehold::drill {

using Micros = std::chrono::microseconds;

// What every strategy is offered. docs/drill.md explains each field.
struct Workload {
  Duration duration = std::chrono::seconds{5};
  int keys = 4;
  int read_rate = 4000;       // A second, over all keys.
  Duration write_every{100};  // For each key. Zero, here and for the faults, is never.
  Duration query_time{50};
  bool random_arrivals = false;
  int readers = 512;

  Duration stall_every = std::chrono::seconds{5};
  Duration stall_for{300};
  Duration kill_every = std::chrono::seconds{5};

  Duration wait = std::chrono::seconds{1};
  Duration lease_lifetime = std::chrono::seconds{1};
};

// Throws std::invalid_argument, naming the flag to change.
void validate(const Workload& workload);

struct Arrival {
  Micros due;  // Since the start of the run.
  int key;
};

// In order of time, and the same for every strategy and every run.
[[nodiscard]] std::vector<Arrival> read_schedule(const Workload& workload);
[[nodiscard]] std::vector<Arrival> write_schedule(const Workload& workload);

}  // namespace leasehold::drill
