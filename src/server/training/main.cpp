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
  Client(const std::string& path, bool binary) : terminator_(terminator(binary)) {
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

void send_traffic(const std::string& path, int rounds, Traffic& traffic) {
  using Protocol = void (Traffic::*)(std::string&);
  constexpr std::array<Protocol, 8> kProtocols{&Traffic::text, &Traffic::text,  &Traffic::meta,
                                               &Traffic::text, &Traffic::meta,  &Traffic::text,
                                               &Traffic::meta, &Traffic::binary};
  std::vector<Client> clients;
  clients.reserve(kProtocols.size());
  for (const Protocol protocol : kProtocols)
    clients.emplace_back(path, protocol == &Traffic::binary);
  std::array<std::string, kProtocols.size()> batches;

  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < clients.size(); ++index) {
      const std::size_t depth = traffic.below(2) == 0 ? 1 : 1 + traffic.below(50);
      for (std::size_t count = 0; count < depth; ++count) {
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

// One worker, since the counts of several would race.
void train(server::IoBackend io, std::size_t mebibytes, const Policies& policies,
           Traffic& traffic) {
  constexpr int kRounds = 1500;
  const TemporaryFolder folder;
  const server::Settings settings{.unix_path = folder.path() + "/socket",
                                  .threads = 1,
                                  .io = io,
                                  .memory_bytes = mebibytes << 20};
  const Clock clock;
  cache::Cache cache{{.memory_bytes = settings.memory_bytes}, policies, clock.now()};
  server::Server server{settings, cache, clock};
  server.start({});
  send_traffic(settings.unix_path, kRounds, traffic);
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
