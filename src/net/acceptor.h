#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <system_error>
#include <thread>

#include "net/listener.h"
#include "net/wakers.h"

namespace leasehold::net {

// Accepts connections on a thread of its own, for as long as it lives. While the process has no
// descriptor or memory for one, newcomers wait in the kernel's backlog. It leaves
// `spare_descriptors` free for the rest of the process.
class Acceptor {
 public:
  // Both run on the acceptor's thread.
  struct Handlers {
    std::function<void(Descriptor socket, const Endpoint& peer, std::size_t listener)> accepted;
    // With the cause when a pause begins, and with no error when it ends.
    std::function<void(std::error_code cause)> pause_changed;
  };

  Acceptor(std::span<const Listener> listeners, std::size_t spare_descriptors, Handlers handlers);
  ~Acceptor();

 private:
  void run();
  void accept_from(std::size_t listener);
  void set_paused(int cause);

  std::span<const Listener> listeners_;
  std::size_t spare_descriptors_;
  Handlers handlers_;
  Doorbell stop_;
  bool paused_ = false;
  std::thread thread_;
};

}  // namespace leasehold::net
