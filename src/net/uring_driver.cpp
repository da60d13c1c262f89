#include <poll.h>
#include <sys/socket.h>

#include <bit>
#include <deque>

#include "net/driver.h"
#include "net/ring.h"

namespace leasehold::net {
namespace {

// No operation in flight refers to a connection's memory: receives use the ring's buffers, and
// sends are over before the call returns. So a connection may be freed at any time, and a late
// completion is recognised by its generation.
class UringDriver final : public Driver {
 public:
  void watch(int descriptor, Interest interest) override {
    if (sockets_.size() <= static_cast<std::size_t>(descriptor)) sockets_.resize(descriptor + 1);
    sockets_[descriptor].wanted = interest;
    review(descriptor);
  }

  void forget(int descriptor) override {
    Socket& socket = sockets_[descriptor];
    // Until cancelled, these keep the socket open.
    if (socket.armed.read_mode != ReadMode::none) cancel(descriptor, Operation::read);
    if (socket.armed.writing) cancel(descriptor, Operation::await_writable);
    socket = {.generation = (socket.generation + 1) % kGenerations};
  }

  [[nodiscard]] bool is_reading(int descriptor) const override {
    return sockets_[descriptor].armed.read_mode > ReadMode::readiness;
  }

  void send(std::span<Send> sends) override {
    prepare(sends);
    ring_.submit();
    reap(sends);
  }

  void send_and_wait(std::span<Send> sends, bool block, std::vector<Event>& events) override {
    for (const unsigned buffer : lent_) ring_.provide(buffer);
    lent_.clear();
    prepare(sends);
    arm();
    const bool idle = block && completions_.empty() && starved_.empty();
    if (idle && sends.empty()) {
      ring_.sleep();
    } else {
      ring_.complete(static_cast<unsigned>(sends.size()));
    }
    reap(sends);

    events.clear();
    for (const Completion& completion : completions_) translate(completion, events);
    completions_.clear();
  }

 private:
  static constexpr std::uint32_t kGenerations = 1U << 24;

  enum class Operation : std::uint8_t { read, await_writable, send, cancel };

  struct Tag {
    std::int32_t index;  // A descriptor, or a position among the sends.
    std::uint32_t generation : 24;
    Operation operation : 8;
  };

  struct Completion {
    Tag tag;
    int result;
    unsigned flags;
  };

  struct Socket {
    std::uint32_t generation = 0;
    Interest wanted;
    Interest armed;
    bool cancelling = false;
    bool under_review = false;
  };

  [[nodiscard]] std::uint64_t tag_of(int descriptor, Operation operation) const {
    const std::uint32_t generation = sockets_[descriptor].generation;
    return std::bit_cast<std::uint64_t>(Tag{descriptor, generation % kGenerations, operation});
  }

  void review(int descriptor) {
    if (!std::exchange(sockets_[descriptor].under_review, true)) review_.push_back(descriptor);
  }

  void cancel(int descriptor, Operation operation) {
    io_uring_sqe* entry = ring_.entry();
    io_uring_prep_cancel64(entry, tag_of(descriptor, operation), 0);
    entry->user_data = tag_of(descriptor, Operation::cancel);
    entry->flags |= IOSQE_CQE_SKIP_SUCCESS;
  }

  // Runs just before entering the kernel, so that no queued entry names a descriptor that has
  // since been closed and reused.
  void arm() {
    // Rearming more than the buffers can serve would only starve them again.
    for (unsigned count = 0; count < Ring::kBufferCount / 2 && !starved_.empty(); ++count) {
      review(starved_.front());
      starved_.pop_front();
    }
    for (const int descriptor : review_) {
      Socket& socket = sockets_[descriptor];
      socket.under_review = false;
      if (socket.armed.read_mode == ReadMode::none) {
        if (socket.wanted.read_mode != ReadMode::none)
          arm_read(descriptor, socket.wanted.read_mode);
        socket.armed.read_mode = socket.wanted.read_mode;
      } else if (socket.armed.read_mode == ReadMode::stream &&
                 socket.wanted.read_mode != ReadMode::stream &&
                 !std::exchange(socket.cancelling, true)) {
        cancel(descriptor, Operation::read);  // The other kinds end after one completion.
      }
      if (socket.wanted.writing && !std::exchange(socket.armed.writing, true)) {
        io_uring_sqe* entry = ring_.entry();
        io_uring_prep_poll_add(entry, descriptor, POLLOUT);
        entry->user_data = tag_of(descriptor, Operation::await_writable);
      }
    }
    review_.clear();
  }

  void arm_read(int descriptor, ReadMode read_mode) {
    io_uring_sqe* entry = ring_.entry();
    if (read_mode == ReadMode::readiness) {
      io_uring_prep_poll_add(entry, descriptor, POLLIN);
    } else {
      static_assert(Ring::kBufferBytes <= kLargeReadBytes);
      io_uring_prep_recv(entry, descriptor, nullptr,
                         read_mode == ReadMode::small ? kSmallReadBytes : 0, 0);
      if (read_mode == ReadMode::stream) entry->ioprio |= IORING_RECV_MULTISHOT;
      entry->flags |= IOSQE_BUFFER_SELECT;
      entry->buf_group = Ring::kBufferGroup;
    }
    entry->user_data = tag_of(descriptor, Operation::read);
  }

  void prepare(std::span<Send> sends) {
    constexpr int kFlags = MSG_NOSIGNAL | MSG_DONTWAIT;
    if (messages_.size() < sends.size()) messages_.resize(sends.size());
    for (std::int32_t index = 0; const Send& one : sends) {
      io_uring_sqe* entry = ring_.entry();
      if (one.pieces.size() == 1) {
        const iovec& only = one.pieces.front();
        io_uring_prep_send(entry, one.descriptor, only.iov_base, only.iov_len, kFlags);
      } else {
        messages_[index] = {.msg_iov = one.pieces.data(), .msg_iovlen = one.pieces.size()};
        io_uring_prep_sendmsg(entry, one.descriptor, &messages_[index], kFlags);
      }
      entry->user_data = std::bit_cast<std::uint64_t>(Tag{index++, 0, Operation::send});
    }
  }

  // Takes the result of every send, and sets other completions aside.
  void reap(std::span<Send> sends) {
    std::size_t outstanding = sends.size();
    while (true) {
      ring_.drain([&](const io_uring_cqe& entry) {
        const auto tag = std::bit_cast<Tag>(entry.user_data);
        if (tag.operation == Operation::send) {
          sends[tag.index].result = entry.res;
          --outstanding;
        } else if (tag.operation != Operation::cancel) {
          completions_.push_back({tag, entry.res, entry.flags});
        }
      });
      if (outstanding == 0) return;
      ring_.complete(1);
    }
  }

  void translate(const Completion& completion, std::vector<Event>& events) {
    const auto [tag, result, flags] = completion;
    const unsigned buffer = flags >> IORING_CQE_BUFFER_SHIFT;
    if ((flags & IORING_CQE_F_BUFFER) != 0) lent_.push_back(buffer);
    const int descriptor = tag.index;
    Socket& socket = sockets_[descriptor];
    if (socket.generation != tag.generation) return;

    if (tag.operation == Operation::await_writable) {
      socket.armed.writing = false;
      review(descriptor);
      events.push_back({descriptor, Event::Kind::writable});
      return;
    }
    const bool polled = socket.armed.read_mode == ReadMode::readiness;
    if ((flags & IORING_CQE_F_MORE) == 0) {
      socket.armed.read_mode = ReadMode::none;
      socket.cancelling = false;
      if (result == -ENOBUFS) {
        ring_.add_buffer();
        return starved_.push_back(descriptor);
      }
      review(descriptor);
    }
    if (polled) {
      events.push_back({descriptor, Event::Kind::readable});
    } else if (result > 0) {
      const char* data = ring_.buffer(buffer);
      events.push_back({descriptor, Event::Kind::data, {data, data + result}});
    } else if (result == 0) {
      events.push_back({descriptor, Event::Kind::end});
    } else if (result != -ECANCELED && result != -EAGAIN && result != -EINTR) {
      events.push_back({descriptor, Event::Kind::error});
    }
  }

  Ring ring_;
  std::vector<Socket> sockets_;  // By descriptor.
  std::vector<int> review_;      // Where `armed` may differ from `wanted`.
  std::deque<int> starved_;      // Had data when no buffer was free.
  std::vector<unsigned> lent_;   // Buffers behind the last events.
  std::vector<Completion> completions_;
  std::vector<msghdr> messages_;
};

}  // namespace

std::unique_ptr<Driver> make_uring_driver() { return std::make_unique<UringDriver>(); }

}  // namespace leasehold::net
