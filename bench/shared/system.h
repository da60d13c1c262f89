#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace leasehold::bench {

// Passes on the result of a system call, or throws its error.
template <typename Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

// A TCP socket on 127.0.0.1 without Nagle's delay. `attach` is bind or connect.
template <typename Attach>
Descriptor loopback_socket(std::uint16_t port, Attach attach) {
  Descriptor descriptor{checked(socket(AF_INET, SOCK_STREAM, 0), "socket")};
  const int on = 1;
  checked(setsockopt(descriptor.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  checked(attach(descriptor.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "127.0.0.1");
  return descriptor;
}

template <typename Number>
Number number_argument(std::string_view text) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || stop != text.end()) {
    throw std::invalid_argument("not a suitable number: " + std::string(text));
  }
  return number;
}

}  // namespace leasehold::bench
