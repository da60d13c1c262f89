#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::net {

// Received bytes that have not been consumed. They stay where the driver put them if they can, so
// most requests are never copied and an idle connection holds no memory.
class Input {
 public:
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  // May borrow `more`, until keep() is called.
  void append(std::string_view more);
  void consume(std::size_t count) { bytes_.remove_prefix(count); }
  // Stops borrowing, and gives back memory that is mostly unused.
  void keep() {
    if (!bytes_.empty() || capacity_ != 0) keep_some();
  }
  // Moves the bytes to storage of this size, or of their own size if that is more.
  void resize_storage(std::size_t capacity);

 private:
  void keep_some();

  std::string_view bytes_;  // Inside storage_ whenever there is storage.
  std::unique_ptr<char[]> storage_;
  std::size_t capacity_ = 0;
};

// Bytes to send. With an owner they stay valid for as long as it is held.
struct Piece {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

// What a socket did not take. It copies the pieces that have no owner and pins those that do.
class Backlog {
 public:
  Backlog(std::span<const Piece> pieces, std::size_t already_sent);
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;

  [[nodiscard]] std::span<iovec> unsent() { return std::span(unsent_).subspan(next_); }
  void consume(std::size_t count);

  [[nodiscard]] std::size_t heap_bytes() const;
  [[nodiscard]] bool pins() const { return !owners_.empty(); }

 private:
  std::string copies_;
  std::vector<std::shared_ptr<const void>> owners_;
  std::vector<iovec> unsent_;
  std::size_t next_ = 0;
};

[[nodiscard]] inline iovec to_iovec(std::string_view bytes) {
  return {const_cast<char*>(bytes.data()), bytes.size()};
}

}  // namespace leasehold::net
