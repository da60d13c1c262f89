#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/descriptor.h"
#include "net/driver.h"

namespace leasehold::net {
namespace {

class EpollDriver final : public Driver {
 public:
  void watch(int descriptor, Interest interest) override {
    if (interests_.size() <= static_cast<std::size_t>(descriptor)) {
      interests_.resize(descriptor + 1);
    }
    const std::uint32_t before = mask_of(std::exchange(interests_[descriptor], interest));
    epoll_event event{.events = mask_of(interest), .data = {.fd = descriptor}};
    if (event.events == before) return;
    // An empty mask would still report hang-ups, over and over.
    const int change = before == 0         ? EPOLL_CTL_ADD
                       : event.events == 0 ? EPOLL_CTL_DEL
                                           : EPOLL_CTL_MOD;
    if (epoll_ctl(epoll_.get(), change, descriptor, &event) < 0) unwatchable_.push_back(descriptor);
  }

  void forget(int descriptor) override {
    watch(descriptor, {});
    std::erase(unwatchable_, descriptor);
  }

  [[nodiscard]] bool is_reading(int /*descriptor*/) const override { return false; }

  void send(std::span<Send> sends) override {
    for (Send& one : sends) {
      const iovec& first = one.pieces.front();
      const msghdr message{.msg_iov = one.pieces.data(), .msg_iovlen = one.pieces.size()};
      const ssize_t sent = one.pieces.size() == 1
                               ? ::send(one.descriptor, first.iov_base, first.iov_len, MSG_NOSIGNAL)
                               : sendmsg(one.descriptor, &message, MSG_NOSIGNAL);
      one.result = sent < 0 ? -errno : sent;
    }
  }

  void send_and_wait(std::span<Send> sends, bool block, std::vector<Event>& events) override {
    send(sends);
    events.clear();
    for (const int descriptor : unwatchable_) events.push_back({descriptor, Event::Kind::error});
    unwatchable_.clear();

    const int timeout = block && sends.empty() && events.empty() ? -1 : 0;
    const int count = epoll_wait(epoll_.get(), ready_.data(), kEventsPerRound, timeout);
    std::span<char> room(slab_.get(), kSlabBytes);
    for (int index = 0; index < count; ++index) {
      const int descriptor = ready_[index].data.fd;
      const std::uint32_t happened = ready_[index].events;
      const Interest interest = interests_[descriptor];
      if (interest.writing && (happened & ~EPOLLIN) != 0) {
        events.push_back({descriptor, Event::Kind::writable});
      }
      if (interest.read_mode == ReadMode::none || (happened & ~EPOLLOUT) == 0) continue;
      if (interest.read_mode == ReadMode::readiness) {
        events.push_back({descriptor, Event::Kind::readable});
        continue;
      }
      // Leaves room for a small read from each of the remaining sockets.
      const std::size_t share = room.size() - kSmallReadBytes * (count - 1 - index);
      const std::size_t limit = std::min(share, limit_of(interest.read_mode));
      room = room.subspan(receive(descriptor, room.first(limit), events));
    }
  }

 private:
  static constexpr int kEventsPerRound = 128;
  static constexpr std::size_t kSlabBytes = std::size_t{1} << 20;
  static constexpr std::size_t kStreamBytes = std::size_t{128} << 10;

  static std::uint32_t mask_of(Interest interest) {
    return (interest.read_mode != ReadMode::none ? EPOLLIN : 0U) |
           (interest.writing ? EPOLLOUT : 0U);
  }

  static std::size_t limit_of(ReadMode read_mode) {
    if (read_mode == ReadMode::stream) return kStreamBytes;
    return read_mode == ReadMode::large ? kLargeReadBytes : kSmallReadBytes;
  }

  static std::size_t receive(int descriptor, std::span<char> room, std::vector<Event>& events) {
    const ssize_t size = recv(descriptor, room.data(), room.size(), 0);
    if (size > 0) {
      events.push_back({descriptor, Event::Kind::data, {room.data(), room.data() + size}});
      return size;
    }
    if (size == 0) {
      events.push_back({descriptor, Event::Kind::end});
    } else if (errno != EAGAIN && errno != EINTR) {
      events.push_back({descriptor, Event::Kind::error});
    }
    return 0;
  }

  Descriptor epoll_{checked(epoll_create1(EPOLL_CLOEXEC), "cannot create an epoll instance")};
  std::vector<Interest> interests_;  // By descriptor.
  std::vector<int> unwatchable_;     // The kernel had no room for them.
  std::array<epoll_event, kEventsPerRound> ready_{};
  std::unique_ptr<char[]> slab_ = std::make_unique_for_overwrite<char[]>(kSlabBytes);
};

}  // namespace

std::unique_ptr<Driver> make_epoll_driver() { return std::make_unique<EpollDriver>(); }

}  // namespace leasehold::net
