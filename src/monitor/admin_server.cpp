#include "monitor/admin_server.h"

#include <arpa/inet.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <netdb.h>
#include <sys/eventfd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <list>
#include <map>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>

#include "base/descriptor.h"
#include "base/parse.h"

namespace leasehold::monitor {

template <auto release>
struct Releaser {
  template <typename Resource>
  void operator()(Resource* resource) const {
    release(resource);
  }
};
template <typename Resource, auto release>
using Owned = std::unique_ptr<Resource, Releaser<release>>;

struct Response {
  int status = HTTP_OK;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
};

namespace {

constexpr int kTimeoutSeconds = 10;
constexpr ev_ssize_t kMaxHeaderBytes = 16384;
// evhttp does not count its connections, but each keeps an event or two in the loop.
constexpr int kMaxEvents = 64;
constexpr int kForbidden = 403;

timeval to_timeval(Duration duration) {
  return {.tv_sec = duration.count() / 1000, .tv_usec = duration.count() % 1000 * 1000};
}

// Leaves new connections in the backlog for a while: too many are open, or no descriptor is left.
void pause_accepting(evconnlistener* listener, void* /*unused*/) {
  evconnlistener_disable(listener);
  const timeval pause = to_timeval(Duration{100});
  const auto resume = [](evutil_socket_t, short, void* paused) {
    auto* const self = static_cast<evconnlistener*>(paused);
    if (event_base_get_num_events(evconnlistener_get_base(self), EVENT_BASE_COUNT_ADDED) <
        kMaxEvents) {
      evconnlistener_enable(self);
    } else {
      pause_accepting(self, nullptr);
    }
  };
  event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume, listener, &pause);
}

evconnlistener* listen_on(event_base* base, const std::string& host, std::uint16_t port) {
  const std::string failure = "cannot serve HTTP on " + host + " port " + std::to_string(port);
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    throw std::runtime_error(failure + ": " + gai_strerror(error));
  }
  const Owned<addrinfo, freeaddrinfo> address{found};
  evconnlistener* const listener = evconnlistener_new_bind(
      base, nullptr, nullptr, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, -1,
      address->ai_addr, static_cast<int>(address->ai_addrlen));
  if (listener == nullptr) throw std::system_error(errno, std::generic_category(), failure);
  return listener;
}

// The numeric host and port that a listener was given.
std::pair<std::string, std::string> bound_address(evconnlistener* listener) {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  getsockname(evconnlistener_get_fd(listener), address, &length);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(address, length, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), port.data()};
}

bool addressed_by_foreign_name(evhttp_request* request) {
  const char* const host = evhttp_request_get_host(request);
  in_addr numeric{};
  return host != nullptr && !equal_ignoring_case(host, "localhost") && host[0] != '[' &&
         inet_pton(AF_INET, host, &numeric) != 1;
}

Response check_response(const std::string& trouble) {
  if (trouble.empty()) return {.body = "ok\n"};
  return {.status = HTTP_SERVUNAVAIL, .body = trouble + "\n"};
}

void send_response(evhttp_request* request, const Response& response) {
  evkeyvalq* const headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type", response.content_type.c_str());
  evhttp_add_header(headers, "Allow", "GET, HEAD");
  evhttp_add_header(headers, "Cache-Control", "no-store");
  evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
  evhttp_add_header(headers, "Content-Security-Policy", "default-src 'self'; img-src data:");
  if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
    evbuffer_add(evhttp_request_get_output_buffer(request), response.body.data(),
                 response.body.size());
  }
  evhttp_send_reply(request, response.status, nullptr, nullptr);
}

}  // namespace

struct AdminServer::Parts {
  struct Task {
    std::function<void()> run;
    Owned<event, event_free> timer;
  };

  Response answer(evhttp_request* request) const {
    const evhttp_cmd_type method = evhttp_request_get_command(request);
    if (method != EVHTTP_REQ_GET && method != EVHTTP_REQ_HEAD) {
      return {.status = HTTP_BADMETHOD, .body = "This server is read-only.\n"};
    }
    const char* const path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    const auto route = routes.find(path == nullptr ? "" : path);
    if (route == routes.end()) return {.status = HTTP_NOTFOUND, .body = "No such page.\n"};
    try {
      return route->second(request);
    } catch (const std::exception& error) {
      return {.status = HTTP_INTERNAL, .body = error.what()};
    }
  }

  Owned<event_base, event_base_free> base{event_base_new()};
  Owned<evhttp, evhttp_free> http{evhttp_new(base.get())};
  std::map<std::string, std::function<Response(evhttp_request*)>> routes;
  std::list<Task> tasks;
  std::string url;
  bool on_loopback = false;
  Descriptor stop;
  std::thread thread;
};

AdminServer::AdminServer(const std::string& host, std::uint16_t port)
    : parts_(std::make_unique<Parts>()) {
  evhttp* const http = parts_->http.get();
  evconnlistener* const listener = listen_on(parts_->base.get(), host, port);
  evhttp_bind_listener(http, listener);  // Takes ownership.
  evconnlistener_set_error_cb(listener, pause_accepting);
  const auto on_connection = [](event_base* base, void* accepting) -> bufferevent* {
    if (event_base_get_num_events(base, EVENT_BASE_COUNT_ADDED) >= kMaxEvents) {
      pause_accepting(static_cast<evconnlistener*>(accepting), nullptr);
    }
    // Left to itself, evhttp closes the socket before taking it out of epoll, by which time
    // another thread may have been given its number.
    return bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
  };
  evhttp_set_bevcb(http, on_connection, listener);
  evhttp_set_timeout(http, kTimeoutSeconds);
  evhttp_set_max_headers_size(http, kMaxHeaderBytes);
  evhttp_set_max_body_size(http, kMaxHeaderBytes);
  const auto on_request = [](evhttp_request* request, void* parts) {
    send_response(request, static_cast<Parts*>(parts)->answer(request));
  };
  evhttp_set_gencb(http, on_request, parts_.get());

  const auto [address, bound_port] = bound_address(listener);
  const bool ipv6 = address.find(':') != std::string::npos;
  parts_->url = "http://" + (ipv6 ? "[" + address + "]" : address) + ":" + bound_port + "/";
  parts_->on_loopback = address.starts_with("127.") || address == "::1";
  serve_health([] { return std::string{}; });
}

AdminServer::~AdminServer() {
  if (!parts_->thread.joinable()) return;
  eventfd_write(parts_->stop.get(), 1);
  parts_->thread.join();
}

void AdminServer::serve_metrics(std::function<void(Metrics&)> write) {
  parts_->routes["/metrics"] = [write = std::move(write)](evhttp_request*) {
    Metrics metrics;
    write(metrics);
    return Response{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                    .body = metrics.text()};
  };
}

void AdminServer::serve_health(std::function<std::string()> trouble) {
  parts_->routes["/healthz"] = [trouble = std::move(trouble)](evhttp_request*) {
    return check_response(trouble());
  };
}

void AdminServer::serve_readiness(std::function<std::string()> trouble) {
  parts_->routes["/readyz"] = [trouble = std::move(trouble)](evhttp_request*) {
    return check_response(trouble());
  };
}

void AdminServer::serve_page(const std::string& path, const std::string& content_type,
                             std::function<std::string()> render) {
  parts_->routes[path] = [this, content_type, render = std::move(render)](evhttp_request* request) {
    if (on_loopback() && addressed_by_foreign_name(request)) {
      return Response{.status = kForbidden, .body = "Open this page as " + url() + "\n"};
    }
    return Response{.content_type = content_type, .body = render()};
  };
}

void AdminServer::repeat(Duration interval, std::function<void()> task) {
  Parts::Task& added = parts_->tasks.emplace_back(Parts::Task{.run = std::move(task)});
  const auto on_timer = [](evutil_socket_t, short, void* due) {
    static_cast<Parts::Task*>(due)->run();
  };
  added.timer.reset(event_new(parts_->base.get(), -1, EV_PERSIST, on_timer, &added));
  const timeval period = to_timeval(interval);
  event_add(added.timer.get(), &period);
}

void AdminServer::start() {
  event_base* const base = parts_->base.get();
  parts_->stop = Descriptor{checked(eventfd(0, EFD_CLOEXEC), "cannot serve HTTP")};
  const auto on_stop = [](evutil_socket_t, short, void* loop) {
    event_base_loopbreak(static_cast<event_base*>(loop));
  };
  event_base_once(base, parts_->stop.get(), EV_READ, on_stop, base, nullptr);

  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous);
  parts_->thread = std::thread(event_base_dispatch, base);
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

const std::string& AdminServer::url() const { return parts_->url; }

bool AdminServer::on_loopback() const { return parts_->on_loopback; }

}  // namespace leasehold::monitor
