#pragma once

#include <chrono>
#include <mutex>

namespace leasehold::cache {

// A mutex that spins before it sleeps. A shard is held for well under a microsecond, while a
// sleeping worker stalls all its connections for several. So it sleeps only behind a slice of
// background work, or a holder that has lost its core.
class ShardMutex {
 public:
  void lock() {
    if (!mutex_.try_lock()) lock_contended();
  }
  void unlock() { mutex_.unlock(); }

 private:
  [[gnu::noinline]] void lock_contended() {
    constexpr std::chrono::microseconds kLongestSpin{50};
    constexpr int kMostPauses = 64;
    const auto give_up_at = std::chrono::steady_clock::now() + kLongestSpin;
    // Each try takes the cache line from the holder, so they come ever more seldom.
    for (int pauses = 4; std::chrono::steady_clock::now() < give_up_at;) {
      for (int count = 0; count < pauses; ++count) pause();
      if (mutex_.try_lock()) return;
      if (pauses < kMostPauses) pauses *= 2;
    }
    mutex_.lock();
  }

  static void pause() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }

  std::mutex mutex_;
};

}  // namespace leasehold::cache
