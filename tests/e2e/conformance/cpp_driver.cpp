// The C++ library under the conformance suite. drivers.py has the protocol.

#include <leasehold/client.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <regex>
#include <stdexcept>
#include <thread>

namespace {

using namespace leasehold::client;
using Json = nlohmann::json;

// Not a std::exception, like the unwinding of a cancelled thread.
struct Cancelled {};

Milliseconds milliseconds(const Json& seconds) {
  return std::chrono::round<Milliseconds>(std::chrono::duration<double>{seconds.get<double>()});
}

Json nullable(const std::optional<std::string>& value) { return value ? Json(*value) : Json(); }

std::optional<std::uint64_t> version_in(const Json& message) {
  if (message.at("version").is_null()) return std::nullopt;
  return std::stoull(message.at("version").get<std::string>());
}

Options options_from(const Json& settings) {
  Options options{.servers = {},
                  .timeout = milliseconds(settings.at("timeout")),
                  .max_connections = settings.at("pool"),
                  .max_undelivered = settings.at("max_undelivered")};
  const std::regex shape{"redis(s?)://(?:(.*):(.*)@)?(.*)"};
  for (const auto& url : settings.at("urls").get<std::vector<std::string>>()) {
    std::smatch parts;
    std::regex_match(url, parts, shape);
    if (parts.length(1) > 0) options.tls = Tls{.ca_file = settings.at("ca_file")};
    options.user = parts[2];
    options.password = parts[3];
    options.servers.push_back("redis://" + parts.str(4));
  }
  return options;
}

// What a forked child keeps.
struct Application {
  explicit Application(Options options) : cache{reporting(std::move(options))} {}

  Options reporting(Options options) {
    options.on_error = [this](const Error& error) { report(error.what()); };
    return options;
  }

  std::function<void(const std::string&)> report;
  Client cache;
};

class Driver {
 public:
  Driver(Json settings, Application& application)
      : settings_(std::move(settings)), application_(application) {
    application.report = [this](const std::string& message) { send({{"reported", message}}); };
    sockaddr_un address{.sun_family = AF_UNIX};
    settings_.at("socket").get<std::string>().copy(address.sun_path, sizeof address.sun_path - 1);
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      throw std::runtime_error{"cannot reach the suite"};
    }
  }

  // Ends the process when the socket closes, since loaders may still be waiting.
  [[noreturn]] void serve() {
    std::string unread;
    std::array<char, 65536> bytes{};
    for (ssize_t count = 0; (count = read(socket_, bytes.data(), bytes.size())) > 0;) {
      unread.append(bytes.data(), count);
      for (std::size_t end = 0; (end = unread.find('\n')) != std::string::npos;) {
        dispatch(Json::parse(unread.substr(0, end)));
        unread.erase(0, end + 1);
      }
    }
    std::_Exit(0);
  }

 private:
  void send(const Json& message) {
    const std::string line = message.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
    const std::lock_guard lock{sending_};
    if (::send(socket_, line.data(), line.size(), MSG_NOSIGNAL) < 0) std::_Exit(0);
  }

  void dispatch(const Json& message) {
    if (!message.contains("to")) {
      std::thread{[this, message] { answer(message); }}.detach();
      return;
    }
    const std::lock_guard lock{mutex_};
    mail_[message.at("to")].push_back(message);
    delivered_.notify_all();
  }

  Json receive(int id) {
    std::unique_lock lock{mutex_};
    delivered_.wait(lock, [&] { return !mail_[id].empty(); });
    Json message = std::move(mail_[id].front());
    mail_[id].pop_front();
    return message;
  }

  void answer(const Json& request) {
    Json reply;
    try {
      reply = run(request);
    } catch (const std::exception& error) {
      reply["error"] = error.what();
    } catch (const Cancelled&) {
      reply["error"] = "cancelled";
    }
    reply["id"] = request.at("id");
    send(reply);
  }

  std::vector<Loaded> load(int id, std::span<const Load> loads) {
    Json keys;
    for (const Load& each : loads) keys.push_back(each.key);
    const std::uint64_t floor = loads.front().floor;
    send({{"id", id}, {"load", keys}, {"floor", floor > 0 ? Json(std::to_string(floor)) : Json()}});

    Json message = receive(id);
    for (; message.contains("id"); message = receive(id)) answer(message);
    if (message.at("op") == "raise") throw std::runtime_error{"the query failed"};
    if (message.at("op") == "cancel") throw Cancelled{};
    std::vector<Loaded> loaded;
    for (const Json& value : message.at("values")) {
      loaded.push_back({.version = version_in(message)});
      if (!value.is_null()) loaded.back().value = value.get<std::string>();
    }
    return loaded;
  }

  [[nodiscard]] ReadOptions read_options(const Json& request) const {
    const Json& given = request.at("options");
    return {.ttl = Seconds{given.value("ttl", 300)},
            .wait = milliseconds(given.value("wait", settings_.at("wait"))),
            .accept_stale = Seconds{given.value("accept_stale", 0)},
            .refresh_within = Seconds{given.value("refresh_within", 0)}};
  }

  void fork_child(const Json& socket) {
    if (fork() != 0) return;
    close(socket_);
    Json settings = settings_;
    settings["socket"] = socket;
    Driver{settings, application_}.serve();
  }

  Json run(const Json& request) {
    const int id = request.at("id");
    const std::string op = request.at("op");
    const std::string key = request.value("key", "");
    if (op == "fetch") {
      const auto loader = [&](const Load& one) { return load(id, {&one, 1}).front(); };
      const Result result = cache_.get(key, loader, read_options(request));
      return {{"value", nullable(result.value)}, {"origin", to_string(result.origin)}};
    }
    if (op == "fetch_many") {
      const auto keys = request.at("keys").get<std::vector<std::string>>();
      const auto loader = [&](std::span<const Load> loads) { return load(id, loads); };
      Json values = Json::array();
      for (const Result& result : cache_.get_many(keys, loader, read_options(request))) {
        values.push_back(nullable(result.value));
      }
      return {{"values", values}};
    }
    if (op == "get") return {{"value", nullable(cache_.find(key).value_or(Entry{}).value)}};
    if (op == "set") {
      cache_.set(key, request.at("value").get<std::string>());
    } else if (op == "invalidate") {
      const Invalidation how{.version = version_in(request)};
      request.at("prefix") == true ? cache_.invalidate_prefix(key, how)
                                   : cache_.invalidate(key, how);
    } else if (op == "recovered") {
      for (const std::string& server : cache_.servers()) cache_.recovered(server);
    } else if (op == "fork") {
      fork_child(request.at("socket"));
    } else {
      throw std::invalid_argument{"no such request: " + op};
    }
    return {};
  }

  const Json settings_;
  const int socket_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  Application& application_;
  Client& cache_ = application_.cache;
  std::mutex sending_;
  std::mutex mutex_;  // Guards the mail.
  std::condition_variable delivered_;
  std::map<int, std::deque<Json>> mail_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument{"usage: conformance-driver SETTINGS"};
    const Json settings = Json::parse(argv[1]);
    Application application{options_from(settings)};
    Driver{settings, application}.serve();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
