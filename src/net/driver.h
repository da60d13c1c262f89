#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace leasehold::net {

enum class ReadMode : std::uint8_t {
  none,
  readiness,  // Only report that there is something to read.
  small,      // At most kSmallReadBytes in a round.
  large,      // At most kLargeReadBytes in a round.
  stream,     // As much as the driver's buffers hold.
};

inline constexpr std::size_t kSmallReadBytes = 2048;
inline constexpr std::size_t kLargeReadBytes = 16384;

struct Interest {
  ReadMode read_mode = ReadMode::none;
  bool writing = false;

  bool operator==(const Interest&) const = default;
};

struct Event {
  enum class Kind : std::uint8_t { data, readable, writable, end, error };

  int descriptor = -1;
  Kind kind = Kind::data;
  std::string_view data;  // Valid until the next wait.
};

// One attempt to send, which never blocks.
struct Send {
  int descriptor = -1;
  std::span<iovec> pieces;
  std::ptrdiff_t result = 0;  // Bytes that the kernel took, or -errno.
};

// The kernel's side of a loop. Belongs to the thread that made it.
//
// Interest is level-triggered. An event may still follow the withdrawal of interest, and its data
// must not be dropped; none follows forget().
class Driver {
 public:
  virtual ~Driver() = default;

  virtual void watch(int descriptor, Interest interest) = 0;
  // Call before closing a descriptor that was watched.
  virtual void forget(int descriptor) = 0;
  // Whether it may yet report data from the descriptor. If not, its owner may read it directly.
  [[nodiscard]] virtual bool is_reading(int descriptor) const = 0;
  virtual void send(std::span<Send> sends) = 0;
  // Sends, then replaces `events`. It may come back with none even when asked to block, and never
  // blocks if there was something to send.
  virtual void send_and_wait(std::span<Send> sends, bool block, std::vector<Event>& events) = 0;
};

enum class Backend : std::uint8_t { uring, epoll };

// These throw std::system_error when the kernel refuses.
[[nodiscard]] std::unique_ptr<Driver> make_uring_driver();
[[nodiscard]] std::unique_ptr<Driver> make_epoll_driver();

}  // namespace leasehold::net
