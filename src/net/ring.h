#pragma once

#include <liburing.h>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace leasehold::net {

// An io_uring instance with a pool of receive buffers that the kernel picks from. Needs Linux 6.1.
// Belongs to the thread that made it, and completes work only when that thread enters it.
class Ring {
 public:
  static constexpr unsigned kBufferCount = 128;
  // Not a power of two, or the first lines of all buffers would compete for the same cache sets.
  static constexpr std::size_t kBufferBytes = 8192 + 64;
  static constexpr std::uint16_t kBufferGroup = 0;

  Ring();  // Throws std::system_error when the kernel refuses.
  ~Ring();
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  // The next submission, for the caller to prepare.
  [[nodiscard]] io_uring_sqe* entry();
  // Submits, without completing anything that was waiting.
  void submit();
  // Submits, and completes what is ready, blocking until there are `at_least` completions.
  void complete(unsigned at_least);
  // Like complete(1), but from Linux 6.15 the time counts as idle, and not as iowait.
  void sleep();

  template <typename Visit>
  void drain(Visit visit) {
    unsigned head = 0;
    unsigned count = 0;
    const io_uring_cqe* completion = nullptr;
    io_uring_for_each_cqe(&ring_, head, completion) {
      visit(*completion);
      ++count;
    }
    io_uring_cq_advance(&ring_, count);
  }

  [[nodiscard]] char* buffer(unsigned id) { return memory_->buffers[id]; }
  // Hands a buffer back to the kernel.
  void provide(unsigned id);
  // Call when they ran out. The kernel uses buffers in turn, so each one added becomes resident.
  void add_buffer();

 private:
  static constexpr unsigned kFirstBuffers = 8;

  // Indexed here, and not through io_uring_buf_ring::bufs, which some kernel headers place at the
  // wrong offset when compiled as C++. The ring's tail overlays `resv` of the first slot.
  struct alignas(65536) Memory {  // A page on every platform.
    io_uring_buf slots[kBufferCount];
    char buffers[kBufferCount][kBufferBytes];
  };
  static_assert(offsetof(io_uring_buf_ring, tail) == offsetof(io_uring_buf, resv));

  std::unique_ptr<Memory> memory_ = std::make_unique_for_overwrite<Memory>();
  unsigned buffers_in_use_ = 0;
  std::uint16_t tail_ = 0;
  bool registered_ = false;
  io_uring ring_{};
};

}  // namespace leasehold::net
