#include "drill/local_server.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <sstream>
#include <system_error>
#include <thread>

#include "base/descriptor.h"

namespace leasehold::drill {
namespace {

constexpr std::chrono::seconds kStartWithin{20};

Descriptor tcp_socket() {
  return Descriptor{checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
}

// While the socket is bound but not listening, the kernel gives its port to no one who did not ask
// for it by number.
sockaddr_in reserve_port(const Descriptor& socket) {
  const int on = 1;
  checked(setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  checked(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  checked(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  return address;
}

bool is_listening(const sockaddr_in& address) {
  return connect(tcp_socket().get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
         0;
}

pid_t spawn(std::vector<std::string>& command, const Descriptor& output) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const pid_t parent = getpid();
  if (const pid_t child = checked(fork(), "fork"); child != 0) return child;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  setpgid(0, 0);  // Ctrl-C is for the drill, which still has reads in flight.
  sigset_t none{};
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(output.get(), STDOUT_FILENO);
  dup2(output.get(), STDERR_FILENO);
  execvp(arguments.front(), arguments.data());
  dprintf(STDERR_FILENO, "%s\n", errno == ENOENT ? "not found" : std::strerror(errno));
  _exit(1);
}

std::string last_line(const Descriptor& output) {
  std::string text(std::size_t{1} << 16, '\0');
  text.resize(std::max<ssize_t>(pread(output.get(), text.data(), text.size(), 0), 0));
  std::istringstream lines(text);
  std::string last = "it exited without a word";
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) last = line;
  }
  return last;
}

}  // namespace

LocalServer::Child::~Child() {
  if (id <= 0) return;
  kill(id, SIGKILL);
  waitpid(id, nullptr, 0);
}

LocalServer::LocalServer(std::vector<std::string> command, const Interruption& interruption) {
  const Descriptor reservation = tcp_socket();
  const sockaddr_in address = reserve_port(reservation);
  port_ = ntohs(address.sin_port);
  command.push_back(std::to_string(port_));
  const Descriptor output{checked(memfd_create("output", MFD_CLOEXEC), "memfd_create")};
  child_.id = spawn(command, output);

  const std::string failure = "cannot start " + command.front() + ": ";
  const auto deadline = std::chrono::steady_clock::now() + kStartWithin;
  while (!is_listening(address)) {
    if (waitpid(child_.id, nullptr, WNOHANG) != 0) {
      child_.id = -1;
      throw std::runtime_error(failure + last_line(output));
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(failure + "it never began to listen");
    }
    interruption.check();
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

}  // namespace leasehold::drill
