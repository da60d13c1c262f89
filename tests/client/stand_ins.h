#pragma once

// What stands in for a database, a caller and a faulty network.

#include <gtest/gtest.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "servers.h"

namespace leasehold::client::test {

inline const ReadOptions kPatient{.wait = kPatience, .lease_lifetime = 60s};
inline const ReadOptions kAtOnce{.wait = 0ms, .lease_lifetime = 60s};

// A result as "origin value", which compares and prints in one piece.
inline std::string told(const Result& result) {
  return std::string{to_string(result.origin)} + ' ' + result.value.value_or("(no row)");
}

inline Loader giving(const std::string& value, std::uint64_t version = 1) {
  return [=] { return Loaded{value, version}; };
}
inline Loaded failing() { throw std::runtime_error{"the database is down"}; }

// The message of the Thrown that `call` throws.
template <class Thrown>
std::string complaint(const std::function<void()>& call) {
  try {
    call();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "nothing was thrown";
}

template <class Thrown>
testing::AssertionResult throws(const std::string& words, const std::function<void()>& call) {
  const std::string message = complaint<Thrown>(call);
  if (message.find(words) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << message;
}

// The reply to one inline command, which must be short, on a connection of its own.
inline std::string ask_directly(int port, const std::string& line, int database = 0) {
  const int descriptor = loopback_socket(connect, port);
  const auto ask = [&](const std::string& words) {
    const std::string request = words + "\r\n";
    send(descriptor, request.data(), request.size(), MSG_NOSIGNAL);
    std::array<char, 256> reply{};
    return std::string(reply.data(),
                       std::max<ssize_t>(recv(descriptor, reply.data(), reply.size(), 0), 0));
  };
  if (database != 0) ask("SELECT " + std::to_string(database));
  std::string reply = ask(line);
  close(descriptor);
  return reply;
}

// A call on a thread of its own.
class Meanwhile {
 public:
  explicit Meanwhile(const std::function<Result()>& call)
      : thread_{[this, call] {
          try {
            outcome_ = told(call());
          } catch (const std::exception& error) {
            outcome_ = error.what();
          }
        }} {}

  // The result as told, or the message of the exception.
  std::string outcome() {
    thread_.join();
    return outcome_;
  }

 private:
  std::string outcome_;
  std::jthread thread_;
};

// Keeps loaders from returning until it is opened.
class Gate {
 public:
  Loader before(const Loader& loader) {
    return [this, loader](const Load& load) {
      ++entered_;
      eventually([&] { return open_.load(); });
      return loader(load);
    };
  }
  void await(int count = 1) {
    eventually([&] { return entered_ >= count; });
  }
  void open() { open_ = true; }
  [[nodiscard]] int entered() const { return entered_; }

 private:
  std::atomic<int> entered_ = 0;
  std::atomic<bool> open_ = false;
};

// Carries one connection at a time to a server, and may tamper with the replies.
class Relay {
 public:
  // Returns what to pass on, or nothing to cut the connection.
  using Tamper = std::function<std::optional<std::string>(std::string reply)>;

  explicit Relay(const Daemon& daemon, Tamper tamper = std::identity{})
      : daemon_{daemon}, tamper_{std::move(tamper)} {
    listen(listener_, 16);
    thread_ = std::thread{[this] {
      for (int near = 0; (near = accept(listener_, nullptr, nullptr)) >= 0; close(near)) {
        const int far = loopback_socket(connect, daemon_.port());
        ++connections;
        carry(near, far);
        close(far);
      }
    }};
  }
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  // Its clients must be gone.
  ~Relay() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  [[nodiscard]] std::string address() const { return daemon_.address_at(port_); }

  std::atomic<bool> is_cut_off = false;  // Requests are then lost, and their connections closed.
  std::atomic<int> connections = 0;
  std::atomic<int> round_trips = 0;

 private:
  void carry(int near, int far) {
    std::array<pollfd, 2> ends{{{near, POLLIN}, {far, POLLIN}}};
    for (bool answered = true; poll(ends.data(), ends.size(), -1) > 0;) {
      const bool is_reply = ends[1].revents != 0;
      std::array<char, 4096> space{};
      const ssize_t size = read(is_reply ? far : near, space.data(), space.size());
      if (size <= 0 || is_cut_off) return;
      std::optional<std::string> bytes{std::in_place, space.data(), size};
      if (is_reply) bytes = tamper_(*bytes);
      if (!bytes) return;
      if (answered && !is_reply) ++round_trips;
      answered = is_reply;
      send(is_reply ? near : far, bytes->data(), bytes->size(), MSG_NOSIGNAL);
    }
  }

  const Daemon& daemon_;
  Tamper tamper_;
  int port_ = free_port();
  int listener_ = loopback_socket(bind, port_);
  std::thread thread_;
};

}  // namespace leasehold::client::test
