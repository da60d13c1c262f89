#include "drill/open_loop.h"

#include <algorithm>

namespace leasehold::drill {
namespace {

constexpr Micros kTick = Duration{50};
constexpr Micros kLongestSleep = Duration{250};
constexpr Micros kNoticeablyLate = Duration{5};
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

double OpenLoop::overslept_share() const {
  std::size_t arrivals = 0;
  for (const auto& stream : streams_) arrivals += stream->schedule.size();
  return arrivals == 0 ? 0 : static_cast<double>(overslept_) / static_cast<double>(arrivals);
}

void OpenLoop::work(Stream& stream) {
  open_.wait(false);
  try {
    for (std::size_t index = stream.next++; index < stream.schedule.size(); index = stream.next++) {
      const Arrival& arrival = stream.schedule[index];
      const bool in_time = now() < arrival.due;
      sleep_until(arrival.due);
      if (abandoned_) break;
      if (in_time && now() > arrival.due + kNoticeablyLate) ++overslept_;
      stream.job(arrival);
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
