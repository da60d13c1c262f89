#include "drill/open_loop.h"

#include <algorithm>

namespace leasehold::drill {
namespace {

constexpr Micros kTick = Duration{50};
constexpr Micros kLongestSleep = Duration{250};
// Lets every thread pass the gate before the first arrival is due.
constexpr Micros kHeadStart = Duration{50};

}  // namespace

OpenLoop::~OpenLoop() {
  abandoned_ = true;
  open_gate();
  for (std::thread& thread : threads_) thread.join();
}

void OpenLoop::add(std::vector<Arrival> schedule, int threads, Job job) {
  Stream& stream = *streams_.emplace_back(std::make_unique<Stream>());
  stream.schedule = std::move(schedule);
  stream.job = std::move(job);
  for (auto left = std::min<std::size_t>(threads, stream.schedule.size()); left > 0; --left) {
    threads_.emplace_back([this, &stream] { work(stream); });
  }
}

void OpenLoop::run(const std::function<void()>& tick) {
  start_ = std::chrono::steady_clock::now() + kHeadStart;
  open_gate();
  try {
    while (finished_ < threads_.size() && !abandoned_) {
      std::this_thread::sleep_for(kTick);
      tick();
    }
  } catch (...) {
    fail(std::current_exception());
  }
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
  if (error_) std::rethrow_exception(error_);
}

Micros OpenLoop::now() const {
  return std::chrono::floor<Micros>(std::chrono::steady_clock::now() - start_);
}

void OpenLoop::sleep_until(Micros time) const {
  for (Micros left = time - now(); left > Micros::zero() && !abandoned_; left = time - now()) {
    std::this_thread::sleep_for(std::min(left, kLongestSleep));
  }
}

void OpenLoop::work(Stream& stream) {
  open_.wait(false);
  try {
    for (std::size_t index = stream.next++; index < stream.schedule.size(); index = stream.next++) {
      sleep_until(stream.schedule[index].due);
      if (abandoned_) break;
      stream.job(stream.schedule[index]);
    }
  } catch (...) {
    fail(std::current_exception());
  }
  ++finished_;
}

void OpenLoop::fail(std::exception_ptr error) {
  if (!abandoned_.exchange(true)) error_ = std::move(error);
}

void OpenLoop::open_gate() {
  open_ = true;
  open_.notify_all();
}

}  // namespace leasehold::drill
