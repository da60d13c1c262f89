#include "net/ring.h"

#include <atomic>
#include <system_error>

namespace leasehold::net {
namespace {

[[noreturn]] void ring_refused(int result) {
  throw std::system_error(-result, std::generic_category(), "the kernel refuses io_uring");
}

// The caller's next round tries again after a signal, a full completion queue or a lack of memory.
void check_enter(int result) {
  if (result < 0 && result != -EINTR && result != -EBUSY && result != -EAGAIN &&
      result != -ENOMEM) {
    ring_refused(result);
  }
}

}  // namespace

Ring::Ring() {
  constexpr unsigned kSubmissions = 256;
  io_uring_params parameters{.cq_entries = 2048,
                             .flags = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                                      IORING_SETUP_SUBMIT_ALL | IORING_SETUP_CQSIZE};
  if (const int result = io_uring_queue_init_params(kSubmissions, &ring_, &parameters);
      result < 0) {
    ring_refused(result);
  }
  memory_->slots[0].resv = 0;
  io_uring_buf_reg registration{.ring_addr = reinterpret_cast<std::uintptr_t>(memory_->slots),
                                .ring_entries = kBufferCount,
                                .bgid = kBufferGroup};
  if (const int result = io_uring_register_buf_ring(&ring_, &registration, 0); result < 0) {
    io_uring_queue_exit(&ring_);
    ring_refused(result);
  }
  registered_ = io_uring_register_ring_fd(&ring_) == 1;  // Only makes entering cheaper.
  while (buffers_in_use_ < kFirstBuffers) add_buffer();
}

Ring::~Ring() {
  // The kernel tears a ring down in the background, and must not use the buffers meanwhile.
  io_uring_unregister_buf_ring(&ring_, kBufferGroup);
  io_uring_queue_exit(&ring_);
}

io_uring_sqe* Ring::entry() {
  while (io_uring_sq_space_left(&ring_) == 0) submit();
  return io_uring_get_sqe(&ring_);
}

void Ring::submit() { check_enter(io_uring_submit(&ring_)); }

void Ring::complete(unsigned at_least) {
  check_enter(at_least == 0 ? io_uring_submit_and_get_events(&ring_)
                            : io_uring_submit_and_wait(&ring_, at_least));
}

void Ring::sleep() {
  // IORING_FEAT_NO_IOWAIT and IORING_ENTER_NO_IOWAIT, which liburing has only from 2.10.
  constexpr unsigned kHasNoIowait = 1U << 17;
  constexpr unsigned kNoIowait = 1U << 7;
  if ((ring_.features & kHasNoIowait) == 0) return complete(1);
  if (io_uring_sq_ready(&ring_) != 0) submit();
  const unsigned flags =
      IORING_ENTER_GETEVENTS | kNoIowait | (registered_ ? IORING_ENTER_REGISTERED_RING : 0);
  check_enter(io_uring_enter(ring_.enter_ring_fd, 0, 1, flags, nullptr));
}

void Ring::add_buffer() {
  if (buffers_in_use_ < kBufferCount) provide(buffers_in_use_++);
}

void Ring::provide(unsigned id) {
  io_uring_buf& slot = memory_->slots[tail_++ % kBufferCount];
  slot.addr = reinterpret_cast<std::uintptr_t>(buffer(id));
  slot.len = kBufferBytes;
  slot.bid = static_cast<std::uint16_t>(id);
  std::atomic_ref(memory_->slots[0].resv).store(tail_, std::memory_order_release);
}

}  // namespace leasehold::net
