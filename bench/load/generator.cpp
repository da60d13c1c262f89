#include "load/generator.h"

#include <sys/epoll.h>

#include <algorithm>
#include <ctime>

#include "load/dialects.h"
#include "load/keys.h"
#include "shared/system.h"

namespace leasehold::bench {
namespace {

constexpr std::int64_t second = 1'000'000'000;
constexpr std::int64_t patience = 30 * second;
// In an open loop, requests beyond this wait in the generator, and the wait counts as latency.
constexpr std::size_t max_unanswered = 1024;

std::int64_t nanoseconds(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  checked(clock_gettime(clock, &time), "clock_gettime");
  return time.tv_sec * second + time.tv_nsec;
}

std::int64_t cpu_nanoseconds(int pid) {
  clockid_t clock{};
  if (clock_getcpuclockid(pid, &clock) != 0) throw std::runtime_error("the server is gone");
  return nanoseconds(clock);
}

std::array<char, id_digits> spell(std::uint32_t number) {
  std::array<char, 2 * id_digits> padded{};
  padded.fill('0');
  const char* const end = std::to_chars(&padded[id_digits], padded.end(), number).ptr;
  std::array<char, id_digits> digits{};
  std::memcpy(digits.data(), end - id_digits, id_digits);
  return digits;
}

std::string printable(std::string_view bytes) {
  std::string text(bytes.substr(0, 160));
  std::ranges::replace_if(text, [](char byte) { return byte < ' ' || byte > '~'; }, '.');
  return text;
}

struct Connection {
  Descriptor socket;
  std::vector<Request> sent;  // The first `answered` of them are done.
  std::size_t answered = 0;
  std::vector<Request> follow_ups;  // Fills, and reads to repeat after them.
  Bytes input;
  Bytes output;
  bool awaits_room = false;
};

template <typename Spelling>
class Generator {
 public:
  explicit Generator(const Plan& plan) : plan_(plan), dialect_(plan), keys_(plan) {
    connections_.reserve(plan.connections);
    while (connections_.size() < plan.connections) {
      connections_.push_back({loopback_socket(plan.port, connect)});
      watch(connections_.back(), EPOLL_CTL_ADD);
    }
  }

  Tally run() {
    greet();
    const std::int64_t cpu_before = cpu_nanoseconds(plan_.server_pid);
    start_ = now_ = nanoseconds();
    end_ = plan_.seconds > 0 ? start_ + static_cast<std::int64_t>(plan_.seconds * 1e9) : INT64_MAX;
    for (Connection& connection : connections_) proceed(connection);
    while (busy_ != 0 || has_more()) {
      if (plan_.rate != 0) send_due();
      poll();
    }
    tally_.seconds = static_cast<double>(now_ - start_) / 1e9;
    tally_.server_cpu_seconds =
        static_cast<double>(cpu_nanoseconds(plan_.server_pid) - cpu_before) / 1e9;
    return tally_;
  }

 private:
  // One unmeasured write on each connection, so that the server has accepted them all.
  void greet() {
    if (plan_.order == "sequence" || plan_.order == "trace") return;
    for (Connection& connection : connections_) {
      enqueue(connection, {.id = spell(plan_.first_key), .verb = Verb::set, .due = now_});
      flush(connection);
    }
    while (busy_ != 0) poll();
    tally_ = {};
  }

  [[nodiscard]] std::int64_t next_due() const {
    return plan_.rate != 0 ? start_ + scheduled_ * second / plan_.rate : now_;
  }

  [[nodiscard]] bool has_more() const { return next_due() < end_ && !keys_.exhausted(); }

  void send_due() {
    for (std::size_t tried = 0; tried < connections_.size() && has_more() && next_due() <= now_;
         ++tried) {
      Connection& connection = connections_[scheduled_ % connections_.size()];
      if (connection.sent.size() >= max_unanswered) return;
      enqueue_new(connection, next_due());
      ++scheduled_;
      flush(connection);
    }
  }

  // Sends what follows once everything on a connection has been answered.
  void proceed(Connection& connection) {
    std::size_t count = connection.follow_ups.size();
    for (Request& request : connection.follow_ups) {
      request.due = now_;
      enqueue(connection, request);
    }
    connection.follow_ups.clear();
    for (; plan_.rate == 0 && count < plan_.depth && has_more(); ++count) {
      enqueue_new(connection, now_);
    }
    flush(connection);
  }

  void enqueue_new(Connection& connection, std::int64_t due) {
    const std::uint32_t roll = random_.below(100);
    const Verb verb = roll < plan_.gets                   ? Verb::get
                      : roll < plan_.gets + plan_.deletes ? Verb::remove
                                                          : Verb::set;
    const std::uint32_t count = verb == Verb::get ? plan_.keys_per_get : 1;
    for (std::uint32_t index = 1; index <= count; ++index) {
      enqueue(connection, {.id = spell(keys_.next(random_)),
                           .verb = verb,
                           .first = index == 1,
                           .last = index == count,
                           .due = due});
    }
  }

  void enqueue(Connection& connection, Request request) {
    if (request.verb != Verb::get) {
      request.size =
          plan_.value_bytes - plan_.value_spread + random_.below(2 * plan_.value_spread + 1);
    }
    if (connection.sent.empty()) ++busy_;
    dialect_.write(request, connection.output);
    connection.sent.push_back(request);
  }

  void flush(Connection& connection) {
    const std::string_view output = connection.output.view();
    if (output.empty()) return;
    const ssize_t count =
        send(connection.socket.get(), output.data(), output.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0 || errno != EAGAIN) connection.output.drop_front(checked(count, "send"));
    if (connection.awaits_room == connection.output.empty()) {
      connection.awaits_room = !connection.awaits_room;
      watch(connection, EPOLL_CTL_MOD);
    }
  }

  void watch(Connection& connection, int change) {
    epoll_event interest{EPOLLIN | EPOLLET | (connection.awaits_room ? EPOLLOUT : 0U),
                         {.ptr = &connection}};
    checked(epoll_ctl(epoll_.get(), change, connection.socket.get(), &interest), "epoll_ctl");
  }

  void poll() {
    const int wait_ms = plan_.spin || plan_.rate != 0 ? 0 : 100;
    const int count = epoll_wait(epoll_.get(), events_.data(), max_events, wait_ms);
    for (int index = 0; index < count; ++index) {
      Connection& connection = *static_cast<Connection*>(events_[index].data.ptr);
      if (events_[index].events & EPOLLOUT) flush(connection);
      if (events_[index].events != EPOLLOUT) receive(connection);
    }
    now_ = nanoseconds();
    if (count > 0 || busy_ == 0) last_heard_ = now_;
    if (now_ - last_heard_ > patience) throw std::runtime_error("the server stopped answering");
  }

  void receive(Connection& connection) {
    for (std::size_t size = scratch_.size(); size == scratch_.size();) {
      const ssize_t count = recv(connection.socket.get(), scratch_.data(), size, MSG_DONTWAIT);
      if (count < 0 && errno == EAGAIN) break;
      if (count == 0) throw std::runtime_error("the server closed a connection");
      size = checked(count, "recv");
      now_ = nanoseconds();
      feed(connection.input, {scratch_.data(), size},
           [&](std::string_view input) { return check_replies(connection, input); });
    }
    if (connection.sent.empty() || connection.answered < connection.sent.size()) return;
    connection.sent.clear();
    connection.answered = 0;
    --busy_;
    proceed(connection);
  }

  std::size_t check_replies(Connection& connection, std::string_view input) {
    std::string_view rest = input;
    for (; !rest.empty(); ++connection.answered) {
      if (connection.answered == connection.sent.size()) {
        throw std::runtime_error("a reply to no request: " + printable(rest));
      }
      Request& request = connection.sent[connection.answered];
      Reply reply(rest);
      const std::optional<Answer> answer = dialect_.check(request, reply);
      if (!answer) {
        if (reply.cut_short()) break;
        throw std::runtime_error("wrong reply for key " + std::string(request.digits()) + ": " +
                                 printable(rest));
      }
      rest = reply.rest();
      record(connection, request, *answer);
    }
    return input.size() - rest.size();
  }

  void record(Connection& connection, const Request& request, Answer answer) {
    ++tally_.operations;
    if (request.last) tally_.latency.add(now_ - request.due);
    if (answer == Answer::hit) {
      ++tally_.hits;
    } else if (answer == Answer::refused) {
      ++tally_.refused;
    } else if (answer == Answer::no_room) {
      write_again(connection, request);
    } else if (answer != Answer::done) {
      follow_miss(connection, request, answer);
    }
  }

  // A small memcached refuses a write now and then, until its background thread has made room.
  // Dropping the write would cost it a miss that it need not have.
  void write_again(Connection& connection, Request request) {
    if (++request.attempts == UINT8_MAX) throw std::runtime_error("the server is out of memory");
    connection.follow_ups.push_back(request);
  }

  // A pipelined read can miss only because the key's fill is still on its way. That read is made
  // again after the fill, so that the cache sees what it would have seen one request at a time.
  void follow_miss(Connection& connection, Request request, Answer answer) {
    const auto same_key = [&](const Request& other) { return other.id == request.id; };
    if (answer == Answer::wait || std::ranges::any_of(connection.follow_ups, same_key)) {
      ++tally_.repeats;
    } else {
      ++tally_.misses;
      request.verb = Verb::fill;
    }
    if (plan_.fill) connection.follow_ups.push_back(request);
  }

  static constexpr int max_events = 256;

  const Plan& plan_;
  Spelling dialect_;
  Keys keys_;
  Random random_{plan_.seed};
  Descriptor epoll_{checked(epoll_create1(0), "epoll_create1")};
  std::vector<Connection> connections_;
  std::array<epoll_event, max_events> events_{};
  std::vector<char> scratch_ = std::vector<char>(std::size_t{1} << 20);
  std::size_t busy_ = 0;  // Connections with unanswered requests.
  std::int64_t scheduled_ = 0;
  std::int64_t now_ = nanoseconds();
  std::int64_t last_heard_ = now_;
  std::int64_t start_ = 0;
  std::int64_t end_ = 0;
  Tally tally_;
};

}  // namespace

Tally generate(const Plan& plan) {
  if (plan.dialect == "text") return Generator<Text>(plan).run();
  if (plan.dialect == "leased") return Generator<Leased>(plan).run();
  if (plan.dialect == "resp") return Generator<Resp>(plan).run();
  throw std::invalid_argument("unknown dialect " + plan.dialect);
}

}  // namespace leasehold::bench
