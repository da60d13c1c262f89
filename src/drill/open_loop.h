#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "drill/workload.h"

namespace leasehold::drill {

// Threads that carry out schedules on one clock. An arrival starts when it is due, whatever became
// of those before it; when all its schedule's threads are busy, it starts as soon as one is free.
class OpenLoop {
 public:
  using Job = std::function<void(const Arrival&)>;

  OpenLoop() = default;
  OpenLoop(const OpenLoop&) = delete;
  OpenLoop& operator=(const OpenLoop&) = delete;
  ~OpenLoop();  // Abandons the arrivals that have not started.

  void add(std::vector<Arrival> schedule, int threads, Job job);

  // Starts the clock and returns when every job has ended, calling `tick` now and then meanwhile.
  // Throws the first exception of a job or of `tick`. No job outlives this call.
  void run(const std::function<void()>& tick);

  // For jobs: the time since the start, and a sleep that ends early if the run is abandoned.
  [[nodiscard]] Micros now() const;
  void sleep_until(Micros time) const;

  // The share of arrivals that began noticeably late although a thread was waiting for them, which
  // is the machine's doing and not the jobs'.
  [[nodiscard]] double overslept_share() const;

 private:
  struct Stream {
    std::vector<Arrival> schedule;
    Job job;
    std::atomic<std::size_t> next{0};
  };

  void work(Stream& stream);
  void fail(std::exception_ptr error);
  void open_gate();

  std::vector<std::unique_ptr<Stream>> streams_;
  std::vector<std::thread> threads_;
  std::chrono::steady_clock::time_point start_;  // Written before `open_` is set.
  std::atomic<bool> open_{false};
  std::atomic<bool> abandoned_{false};
  std::atomic<std::size_t> finished_{0};
  std::atomic<std::size_t> overslept_{0};
  std::exception_ptr error_;  // Written by whoever sets `abandoned_`.
};

}  // namespace leasehold::drill
