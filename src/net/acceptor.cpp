#include "net/acceptor.h"

#include <fcntl.h>
#include <poll.h>

#include <vector>

namespace leasehold::net {

Acceptor::Acceptor(std::span<const Listener> listeners, std::size_t spare_descriptors,
                   Handlers handlers)
    : listeners_(listeners),
      spare_descriptors_(spare_descriptors),
      handlers_(std::move(handlers)),
      thread_([this] { run(); }) {}

Acceptor::~Acceptor() {
  stop_.ring();
  thread_.join();
}

void Acceptor::run() {
  constexpr int kPauseMs = 20;
  std::vector<pollfd> watched;
  for (const Listener& listener : listeners_) watched.push_back({listener.socket.get(), POLLIN});
  watched.push_back({stop_.descriptor(), POLLIN});
  pollfd& stop = watched.back();

  while (stop.revents == 0) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    for (std::size_t listener = 0; listener < listeners_.size(); ++listener) {
      if (watched[listener].revents != 0) accept_from(listener);
    }
    if (paused_) poll(&stop, 1, kPauseMs);
  }
}

void Acceptor::set_paused(int cause) {
  if (std::exchange(paused_, cause != 0) != (cause != 0)) {
    handlers_.pause_changed({cause, std::generic_category()});
  }
}

void Acceptor::accept_from(std::size_t listener) {
  constexpr int kAcceptsPerPoll = 64;
  // Held while accepting, so that they are free at all other times.
  std::vector<Descriptor> spares(spare_descriptors_);
  for (Descriptor& spare : spares) {
    spare = Descriptor{fcntl(stop_.descriptor(), F_DUPFD_CLOEXEC, 0)};
    if (!spare) return set_paused(errno);
  }
  for (int count = 0; count < kAcceptsPerPoll; ++count) {
    Endpoint peer;
    Descriptor socket{accept4(listeners_[listener].socket.get(), peer.raw(), &peer.size,
                              SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (!socket) {
      const int error = errno;
      const bool exhausted =
          error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM;
      // Linux looks for a free descriptor before it looks for a connection, so only a failure at
      // the first attempt shows that somebody is kept waiting.
      return set_paused(exhausted && count == 0 ? error : 0);
    }
    set_paused(0);
    handlers_.accepted(std::move(socket), peer, listener);
  }
}

}  // namespace leasehold::net
