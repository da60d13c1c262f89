#include "drill/workload.h"

#include <fmt/core.h>

#include <random>
#include <stdexcept>

namespace leasehold::drill {
namespace {

using Fractional = std::chrono::duration<double>;

// Every read and write is planned, and its latency kept, in memory.
constexpr double kMaxOperations = 10'000'000;

double write_rate(const Workload& workload) {
  if (workload.write_every == Duration::zero()) return 0;
  return workload.keys / Fractional{workload.write_every}.count();
}

// Evenly spaced with the keys in turn, or else a Poisson process for each key.
std::vector<Arrival> schedule(const Workload& workload, double rate, unsigned seed) {
  std::vector<Arrival> arrivals;
  if (rate == 0) return arrivals;
  std::mt19937 random{seed};
  std::exponential_distribution<double> gap{rate};
  std::uniform_int_distribution<int> any_key{0, workload.keys - 1};
  Fractional due{0};
  for (int index = 0;; ++index) {
    due = workload.random_arrivals ? due + Fractional{gap(random)} : Fractional{index / rate};
    const auto rounded = std::chrono::round<Micros>(due);
    if (rounded >= workload.duration) return arrivals;
    arrivals.push_back(
        {rounded, workload.random_arrivals ? any_key(random) : index % workload.keys});
  }
}

}  // namespace

void validate(const Workload& workload) {
  const auto require = [](bool holds, const std::string& complaint) {
    if (!holds) throw std::invalid_argument(complaint);
  };
  const auto within = [&](const char* flag, int value, int most) {
    require(value >= 1 && value <= most, fmt::format("{} must be from 1 to {}", flag, most));
  };
  within("--keys", workload.keys, 10'000);
  within("--read-rate", workload.read_rate, 1'000'000);
  within("--readers", workload.readers, 4096);
  require(workload.duration >= Duration{100} && workload.duration <= std::chrono::hours{1},
          "--duration must be from 100ms to 1h");
  const auto brief = [&](const char* flag, Duration value) {
    require(value <= std::chrono::minutes{1}, fmt::format("{} must be at most 1m", flag));
  };
  brief("--query-time", workload.query_time);
  brief("--stall-for", workload.stall_for);
  brief("--wait", workload.wait);
  brief("--lease-lifetime", workload.lease_lifetime);
  require(workload.lease_lifetime.count() > 0 && workload.lease_lifetime.count() % 1000 == 0,
          "--lease-lifetime must be a whole number of seconds, at least 1s");
  require((workload.read_rate + write_rate(workload)) * Fractional{workload.duration}.count() <=
              kMaxOperations,
          "more than ten million reads and writes: lower --duration, --read-rate or --keys");
}

std::vector<Arrival> read_schedule(const Workload& workload) {
  return schedule(workload, workload.read_rate, 1);
}

std::vector<Arrival> write_schedule(const Workload& workload) {
  return schedule(workload, write_rate(workload), 2);
}

}  // namespace leasehold::drill
