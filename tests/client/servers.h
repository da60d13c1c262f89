#pragma once

// Real servers on loopback, started and stopped by the tests.

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <map>
#include <ostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "leasehold/client.h"

namespace leasehold::client::test {

using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

inline constexpr Milliseconds kPatience = 30s;

template <class Condition>
void eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"waited in vain"};
    std::this_thread::sleep_for(2ms);
  }
}

// A socket that `join` (bind or connect) has put on a loopback port, or -1.
inline int loopback_socket(decltype(&connect) join, int port) {
  const sockaddr_in address{AF_INET, htons(static_cast<in_port_t>(port)), {htonl(INADDR_LOOPBACK)}};
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (join(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return descriptor;
  }
  close(descriptor);
  return -1;
}

// Below the kernel's ephemeral range, so that nothing takes it while its server is down.
inline int free_port() {
  static int next = getpid() * 211;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const int port = 12000 + next++ % 20000;
    if (close(loopback_socket(bind, port)) == 0) return port;
  }
  throw std::runtime_error{"no free port"};
}

// Whether a socket on this local port is listening or connected.
inline bool is_open(int port) {
  constexpr int kEstablished = 1;
  constexpr int kListening = 10;
  std::ifstream table{"/proc/net/tcp"};
  for (std::string line; std::getline(table, line);) {
    int local = 0;
    int state = 0;
    std::sscanf(line.c_str(), "%*d: %*x:%x %*x:%*x %x", &local, &state);
    if (local == port && (state == kEstablished || state == kListening)) return true;
  }
  return false;
}

// A port that is ours, and where nothing listens.
inline int dead_port() {
  static const int port = free_port();
  [[maybe_unused]] static const int holder = loopback_socket(bind, port);
  return port;
}

// The child dies with the calling thread.
inline pid_t spawn(Strings words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::FILE* const nowhere = std::fopen("/dev/null", "we");
  const int sink = fileno(nowhere);
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(sink, STDOUT_FILENO);
    dup2(sink, STDERR_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  std::fclose(nowhere);
  if (child < 0) throw std::runtime_error{"cannot fork"};
  return child;
}

// `leasehold_redis` is a database other than 0 on leasehold-server's Redis port.
enum class Kind { leasehold, memcached, redis, leasehold_redis };

inline constexpr std::array kEveryKind{Kind::leasehold, Kind::memcached, Kind::redis,
                                       Kind::leasehold_redis};
inline constexpr std::array kLeaseholdPorts{Kind::leasehold, Kind::leasehold_redis};

inline void PrintTo(Kind kind, std::ostream* out) {
  constexpr std::array kInOrder{"leasehold", "memcached", "redis", "leasehold_redis"};
  *out << kInOrder.at(static_cast<std::size_t>(kind));
}

inline std::string redis_address(int port, const std::string& path = {}) {
  return "redis://127.0.0.1:" + std::to_string(port) + path;
}

class Daemon {
 public:
  explicit Daemon(Kind kind, Strings extra = {}) : kind_{kind}, extra_{std::move(extra)} {
    start();
  }
  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;
  ~Daemon() { stop(); }

  void start() {
    const std::string port = std::to_string(port_);
    Strings words{"redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""};
    if (kind_ != Kind::redis) {
      const char* const program = is_leasehold() ? LEASEHOLD_SERVER : "memcached";
      words = {program, "-l", "127.0.0.1", "-p",  std::to_string(memcached_port_),
               "-t",    "2",  "-u",        "root"};
    }
    if (kind_ == Kind::leasehold_redis) words.insert(words.end(), {"--redis-port", port});
    words.insert(words.end(), extra_.begin(), extra_.end());
    child_ = spawn(words);
    eventually([&] {
      if (waitpid(child_, nullptr, WNOHANG) != 0) throw std::runtime_error{words[0] + " ended"};
      return close(loopback_socket(connect, port_)) == 0 &&
             (memcached_port_ == port_ || close(loopback_socket(connect, memcached_port_)) == 0);
    });
  }

  // Returns once the port is free and its connections are closed, which io_uring does a moment
  // after the process has ended.
  void stop() {
    if (child_ == 0) return;
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
    child_ = 0;
    eventually([&] { return !is_open(port_) && !is_open(memcached_port_); });
  }

  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] int memcached_port() const { return memcached_port_; }
  [[nodiscard]] std::string address() const { return address_at(port_); }
  [[nodiscard]] std::string address_at(int port) const {
    if (kind_ == Kind::leasehold_redis) return redis_address(port, "/3");
    return kind_ == Kind::redis ? redis_address(port) : "127.0.0.1:" + std::to_string(port);
  }

  [[nodiscard]] Options options(Strategy strategy) const {
    return {.servers = {address()}, .strategy = strategy, .timeout = kPatience};
  }
  [[nodiscard]] Options options() const {
    return options(is_leasehold() ? Strategy::leases : Strategy::plain);
  }

  [[nodiscard]] long stat(std::string_view name) const {
    const std::vector<ServerStats> all = Client{options()}.stats();
    for (const auto& [found, value] : all.at(0).values) {
      if (found == name) return std::stol(value);
    }
    throw std::runtime_error{"no such statistic"};
  }

 private:
  [[nodiscard]] bool is_leasehold() const {
    return kind_ == Kind::leasehold || kind_ == Kind::leasehold_redis;
  }

  Kind kind_;
  Strings extra_;
  int port_ = free_port();
  int memcached_port_ = kind_ == Kind::leasehold_redis ? free_port() : port_;
  pid_t child_ = 0;
};

// One server of each kind serves every test that leaves it running.
inline Daemon& shared(Kind kind) {
  static std::map<Kind, Daemon> daemons;
  return daemons.try_emplace(kind, kind).first->second;
}

// No other key begins with it.
inline std::string fresh_key() {
  static int count = 0;
  return "key" + std::to_string(++count) + ":";
}

}  // namespace leasehold::client::test
