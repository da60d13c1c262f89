// leasehold-bench-floor PORT VALUE_BYTES answers the generator's `get` and `set` and stores
// nothing. What it costs is the kernel's share and the copying: the least that any server could
// cost.

#include <liburing.h>

#include <array>
#include <cstdio>
#include <memory>

#include "shared/bytes.h"
#include "shared/system.h"
#include "shared/values.h"

namespace leasehold::bench {
namespace {

void require(int result, const char* call) {
  if (result < 0) throw std::system_error(-result, std::generic_category(), call);
}

class Responder {
 public:
  explicit Responder(std::size_t value_bytes)
      : values_(value_bytes),
        value_bytes_(value_bytes),
        after_key_(" 0 " + std::to_string(value_bytes) + "\r\n") {}

  // Answers each whole request in `input`, and returns how many bytes those took.
  std::size_t answer(std::string_view input, Bytes& output) const {
    constexpr std::size_t verb = std::string_view("get ").size();
    std::size_t used = 0;
    for (std::size_t end = 0; (end = input.find('\n', used)) != std::string_view::npos;) {
      if (end - used <= verb + id_digits) throw std::runtime_error("not a generator's request");
      if (input[used] == 'g') {
        const std::string_view key = input.substr(used + verb, end - 1 - used - verb);
        const std::string_view digits = key.substr(key.size() - id_digits);
        output << "VALUE " << key << after_key_ << digits << values_.tail(digits, value_bytes_)
               << "\r\nEND\r\n";
      } else {
        end += value_bytes_ + 2;
        if (end >= input.size()) break;
        output << "STORED\r\n";
      }
      used = end + 1;
    }
    return used;
  }

 private:
  Values values_;
  std::size_t value_bytes_;
  std::string after_key_;
};

// One ring, multishot receives into provided buffers, and one system call for each round.
class Floor {
 public:
  Floor(std::uint16_t port, std::size_t value_bytes)
      : listener_(loopback_socket(port, bind)), responder_(value_bytes) {
    require(
        io_uring_queue_init(1024, &ring_, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN),
        "io_uring");
    require(io_uring_register_ring_fd(&ring_), "registering the ring");
    require(io_uring_register_files_sparse(&ring_, max_peers), "registering files");
    io_uring_buf_reg registration{.ring_addr = reinterpret_cast<std::uintptr_t>(offers_.data()),
                                  .ring_entries = buffer_count};
    require(io_uring_register_buf_ring(&ring_, &registration, 0), "registering buffers");
    for (std::uint16_t buffer = 0; buffer < buffer_count; ++buffer) offer(buffer);
    checked(listen(listener_.get(), max_peers), "listen");
    io_uring_prep_multishot_accept_direct(submission(Step::accept, 0), listener_.get(), nullptr,
                                          nullptr, 0);
  }
  Floor(const Floor&) = delete;
  ~Floor() { io_uring_queue_exit(&ring_); }

  [[noreturn]] void run() {
    for (;;) {
      // Each reply has been copied by the kernel, or has failed, when this call returns.
      const int entered = io_uring_submit_and_wait(&ring_, 1);
      if (entered != -EINTR) require(entered, "io_uring_enter");
      for (const unsigned slot : answered_) peers_[slot].output.clear();
      answered_.clear();

      unsigned head = 0;
      unsigned seen = 0;
      io_uring_cqe* completion = nullptr;
      io_uring_for_each_cqe(&ring_, head, completion) {
        complete(*completion);
        ++seen;
      }
      io_uring_cq_advance(&ring_, seen);
      for (const unsigned slot : answered_) send(slot);
    }
  }

 private:
  enum class Step : std::uint8_t { accept, receive, send, close };
  struct Peer {
    Bytes input;
    Bytes output;
  };
  static constexpr unsigned max_peers = 512;
  static constexpr std::uint16_t buffer_count = 128;
  static constexpr unsigned buffer_bytes = 4096;

  void complete(const io_uring_cqe& completion) {
    const auto slot = static_cast<unsigned>(completion.user_data >> 8);
    switch (static_cast<Step>(completion.user_data & 255)) {
      case Step::accept:
        require(completion.res, "accept");
        peers_[completion.res].input.clear();
        return receive(completion.res);
      case Step::receive:
        if (completion.res <= 0 && completion.res != -ENOBUFS) {
          return io_uring_prep_close_direct(submission(Step::close, slot), slot);
        }
        if (completion.res > 0) received(slot, completion);
        if (!(completion.flags & IORING_CQE_F_MORE)) receive(slot);
        return;
      case Step::send:  // Only failures are reported.
        throw std::runtime_error("a batch of replies did not fit in the socket's buffer");
      case Step::close:
        return;
    }
  }

  void received(unsigned slot, const io_uring_cqe& completion) {
    const auto buffer = static_cast<std::uint16_t>(completion.flags >> IORING_CQE_BUFFER_SHIFT);
    Peer& peer = peers_[slot];
    const bool listed = !peer.output.empty();
    feed(peer.input, {buffers_[buffer].data(), static_cast<std::size_t>(completion.res)},
         [&](std::string_view input) { return responder_.answer(input, peer.output); });
    if (!listed && !peer.output.empty()) answered_.push_back(slot);
    offer(buffer);
  }

  void receive(unsigned slot) {
    io_uring_sqe* const entry = submission(Step::receive, slot);
    io_uring_prep_recv_multishot(entry, static_cast<int>(slot), nullptr, 0, 0);
    entry->flags = IOSQE_FIXED_FILE | IOSQE_BUFFER_SELECT;
  }

  void send(unsigned slot) {
    const std::string_view output = peers_[slot].output.view();
    io_uring_sqe* const entry = submission(Step::send, slot);
    io_uring_prep_send(entry, static_cast<int>(slot), output.data(), output.size(),
                       MSG_DONTWAIT | MSG_WAITALL | MSG_NOSIGNAL);
    entry->flags = IOSQE_FIXED_FILE | IOSQE_CQE_SKIP_SUCCESS;
  }

  // The queue has room for two entries for each peer, which is the most that one round makes.
  io_uring_sqe* submission(Step step, unsigned slot) {
    io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
    if (entry == nullptr) throw std::runtime_error("the submission queue is full");
    io_uring_sqe_set_data64(entry, std::uint64_t{slot} << 8 | static_cast<std::uint8_t>(step));
    return entry;
  }

  // Written without liburing's helpers, whose `bufs` has the wrong offset in C++ in version 2.3.
  // The ring's tail lies in the reserved field of its first entry.
  void offer(std::uint16_t buffer) {
    io_uring_buf& entry = offers_[offered_++ % buffer_count];
    entry.addr = reinterpret_cast<std::uintptr_t>(buffers_[buffer].data());
    entry.len = buffer_bytes;
    entry.bid = buffer;
    io_uring_smp_store_release(&offers_[0].resv, offered_);
  }

  alignas(65536) std::array<io_uring_buf, buffer_count> offers_{};  // Page-aligned on any system.
  std::array<std::array<char, buffer_bytes>, buffer_count> buffers_{};
  std::uint16_t offered_ = 0;
  io_uring ring_{};
  Descriptor listener_;
  Responder responder_;
  std::array<Peer, max_peers> peers_;
  std::vector<unsigned> answered_;
};

}  // namespace
}  // namespace leasehold::bench

int main(int argc, char** argv) try {
  using namespace leasehold::bench;
  if (argc != 3) throw std::invalid_argument("expected PORT VALUE_BYTES");
  const auto value_bytes = number_argument<std::uint32_t>(argv[2]);
  if (value_bytes < id_digits) throw std::invalid_argument("values have at least 10 bytes");
  std::make_unique<Floor>(number_argument<std::uint16_t>(argv[1]), value_bytes)->run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "leasehold-bench-floor: %s\n", error.what());
  return 1;
}
