// Serves a broad mix of traffic over a Unix socket of its own, so that an instrumented build
// records a profile. See cmake/ProfiledServer.cmake.

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/descriptor.h"
#include "base/log.h"
#include "server/serving/server.h"
#include "server/training/traffic.h"

namespace leasehold::training {
namespace {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    checked(mkdtemp(path_.data()) != nullptr ? 0 : -1, "cannot create a folder");
  }
  ~TemporaryFolder() { rmdir(path_.c_str()); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_ = "/tmp/leasehold-XXXXXX";  // A socket's path must be short.
};

class Client {
 public:
  Client(const std::string& path, Wire wire) : terminator_(terminator(wire)) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    const timeval patience{.tv_sec = 60};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
      setsockopt(socket_.get(), SOL_SOCKET, option, &patience, sizeof patience);
    }
    checked(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address),
            "connect");
  }

  void send(const std::string& requests) {
    const std::string batch = requests + terminator_.request;
    for (std::string_view rest = batch; !rest.empty();) {
      rest.remove_prefix(checked(write(socket_.get(), rest.data(), rest.size()), "write"));
    }
  }

  std::string receive() {
    std::string replies;
    std::array<char, 65536> buffer;
    while (!replies.ends_with(terminator_.reply)) {
      const ssize_t bytes = checked(read(socket_.get(), buffer.data(), buffer.size()), "read");
      if (bytes == 0) throw std::runtime_error("the server closed a connection");
      replies.append(buffer.data(), bytes);
    }
    return replies;
  }

 private:
  Descriptor socket_{checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
  Terminator terminator_;
};

std::size_t any_depth(Traffic& traffic) {
  return traffic.below(2) == 0 ? 1 : 1 + traffic.below(50);
}

void send_memcached_traffic(const std::string& path, int rounds, Traffic& traffic) {
  using Protocol = void (Traffic::*)(std::string&);
  constexpr std::array<Protocol, 8> kProtocols{&Traffic::text, &Traffic::text,  &Traffic::meta,
                                               &Traffic::text, &Traffic::meta,  &Traffic::text,
                                               &Traffic::meta, &Traffic::binary};
  std::vector<Client> clients;
  clients.reserve(kProtocols.size());
  for (const Protocol protocol : kProtocols)
    clients.emplace_back(path, protocol == &Traffic::binary ? Wire::binary : Wire::text);
  std::array<std::string, kProtocols.size()> batches;

  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < clients.size(); ++index) {
      for (std::size_t depth = any_depth(traffic); depth > 0; --depth) {
        (traffic.*kProtocols.at(index))(batches.at(index));
      }
      clients[index].send(std::exchange(batches.at(index), {}));
    }
    for (std::size_t index = 0; index < clients.size(); ++index) {
      const std::string replies = clients[index].receive();
      if (kProtocols.at(index) == &Traffic::meta) traffic.fill(replies, batches.at(index));
    }
    if (round % 8 == 0) {
      std::string large;
      traffic.large(large);
      clients.front().send(large);
      clients.front().receive();
    }
  }
}

void send_redis_traffic(const std::string& path, int rounds, Traffic& traffic) {
  constexpr std::size_t kClients = 6;
  std::vector<Client> clients;
  clients.reserve(kClients);
  while (clients.size() < kClients) clients.emplace_back(path, Wire::redis);
  std::array<std::string, kClients> batches;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < kClients; ++index) {
      for (std::size_t depth = any_depth(traffic); depth > 0; --depth)
        traffic.redis(batches.at(index));
      clients[index].send(std::exchange(batches.at(index), {}));
    }
    for (std::size_t index = 0; index < kClients; ++index)
      traffic.fill_redis(clients[index].receive(), batches.at(index));
  }
}

// One worker, since the counts of several would race.
void train(server::IoBackend io, std::size_t mebibytes, const Policies& policies,
           Traffic& traffic) {
  constexpr int kRounds = 1500;
  const TemporaryFolder folder;
  server::Settings settings{.unix_path = folder.path() + "/socket",
                            .threads = 1,
                            .io = io,
                            .memory_bytes = mebibytes << 20};
  const Clock clock;
  cache::Cache cache{{.memory_bytes = settings.memory_bytes}, policies, clock.now()};
  for (const bool redis : {false, true}) {
    if (redis) settings.protocol = server::WireProtocol::redis;
    server::Server server{settings, cache, clock};
    server.start({});
    (redis ? send_redis_traffic : send_memcached_traffic)(settings.unix_path, kRounds, traffic);
  }
}

}  // namespace
}  // namespace leasehold::training

int main() {
  using namespace leasehold;
  std::signal(SIGPIPE, SIG_IGN);
  try {
    const Policies guarded{{},
                           {{"user:", {.guard = GuardMode::exclusive}},
                            {":1:product:", {.guard = GuardMode::pooled}},
                            {"session:", {.guard = GuardMode::off}}}};
    training::Traffic traffic;
    training::train(server::IoBackend::automatic, 64, {}, traffic);
    training::train(server::IoBackend::automatic, 6, {}, traffic);  // It must evict.
    training::train(server::IoBackend::epoll, 64, guarded, traffic);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    log_line("training failed, so the server will be a little slower:", error.what());
    return EXIT_FAILURE;
  }
}
