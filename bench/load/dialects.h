#pragma once

// How each protocol spells a request, and the only replies that are right for it.

#include <array>
#include <optional>

#include "load/plan.h"
#include "shared/bytes.h"
#include "shared/values.h"

namespace leasehold::bench {

enum class Verb : std::uint8_t { get, set, fill, remove };

// One key of a request. A multiget is a run of these, from `first` to `last`.
struct Request {
  std::array<char, id_digits> id;
  Verb verb;
  bool first = true;
  bool last = true;
  std::uint8_t attempts = 0;
  std::uint32_t size = 0;   // Of the value to write.
  std::uint64_t token = 0;  // The lease that a miss was given, and that its fill spends.
  std::int64_t due = 0;     // Latency counts from here.

  [[nodiscard]] std::string_view digits() const { return {id.data(), id.size()}; }
};

enum class Answer : std::uint8_t { hit, miss, wait, done, refused, no_room };

// Reads expected bytes off the front of a reply. After a failure, `cut_short` tells a reply that
// has not all arrived from a wrong one.
class Reply {
 public:
  explicit Reply(std::string_view bytes) : rest_(bytes) {}

  [[gnu::always_inline]] bool take(std::string_view expected) {
    if (rest_.size() < expected.size()) [[unlikely]] {
      cut_short_ |= expected.starts_with(rest_);
      return false;
    }
    if (std::memcmp(rest_.data(), expected.data(), expected.size()) != 0) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  bool take_number(std::uint64_t& number) {
    const auto [stop, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    rest_.remove_prefix(stop - rest_.begin());
    return holds(1) && error == std::errc{};
  }

  bool holds(std::size_t count) {
    cut_short_ |= rest_.size() < count;
    return !cut_short_;
  }

  [[nodiscard]] bool cut_short() const { return cut_short_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  bool cut_short_ = false;
};

// What the dialects share: the bytes of keys and values.
class Dialect {
 public:
  explicit Dialect(const Plan& plan)
      : plan_(plan),
        prefix_(plan.key_bytes - id_digits, 'k'),
        values_(plan.value_bytes + plan.value_spread) {}

 protected:
  static std::optional<Answer> when(bool matched, Answer answer) {
    return matched ? std::optional(answer) : std::nullopt;
  }

  void write_value(const Request& request, Bytes& out) const {
    out << "\r\n" << request.digits() << values_.tail(request.digits(), request.size) << "\r\n";
  }

  // A length, a line end, the key's value at that length, and a line end.
  bool take_value(const Request& request, Reply& reply) const {
    std::uint64_t size = 0;
    return reply.take_number(size) && size >= plan_.value_bytes - plan_.value_spread &&
           size <= plan_.value_bytes + plan_.value_spread && reply.take("\r\n") &&
           reply.holds(size + 2) && reply.take(request.digits()) &&
           reply.take(values_.tail(request.digits(), size)) && reply.take("\r\n");
  }

  const Plan& plan_;
  std::string prefix_;

 private:
  Values values_;
};

class Text : public Dialect {
 public:
  using Dialect::Dialect;

  void write(const Request& request, Bytes& out) const {
    if (request.verb == Verb::get) {
      if (request.first) out << "get";
      out << " " << prefix_ << request.digits();
      if (request.last) out << "\r\n";
    } else if (request.verb == Verb::remove) {
      out << "delete " << prefix_ << request.digits() << "\r\n";
    } else {
      out << "set " << prefix_ << request.digits() << " 0 " << plan_.ttl << " " << request.size;
      write_value(request, out);
    }
  }

  std::optional<Answer> check(Request& request, Reply& reply) const {
    if (request.verb == Verb::remove) {
      return when(reply.take("DELETED\r\n") || reply.take("NOT_FOUND\r\n"), Answer::done);
    }
    if (request.verb != Verb::get) {
      if (reply.take("STORED\r\n")) return Answer::done;
      return when(reply.take("SERVER_ERROR out of memory storing object\r\n"), Answer::no_room);
    }

    const Reply start = reply;
    const bool hit = reply.take("VALUE ") && reply.take(prefix_) && reply.take(request.digits());
    if (reply.cut_short()) return std::nullopt;
    if (!hit) reply = start;
    return when((!hit || (reply.take(" 0 ") && take_value(request, reply))) &&
                    (!request.last || reply.take("END\r\n")),
                hit ? Answer::hit : Answer::miss);
  }
};

class Leased : public Dialect {
 public:
  using Dialect::Dialect;

  void write(const Request& request, Bytes& out) const {
    if (request.verb == Verb::get) {
      out << "mg " << prefix_ << request.digits() << " v w0\r\n";
    } else if (request.verb == Verb::remove) {
      out << "md " << prefix_ << request.digits() << "\r\n";
    } else {
      out << "ms " << prefix_ << request.digits() << " " << request.size;
      if (plan_.ttl != 0) out << " T" << plan_.ttl;
      if (request.verb == Verb::fill) out << " C" << request.token;
      write_value(request, out);
    }
  }

  std::optional<Answer> check(Request& request, Reply& reply) const {
    if (request.verb == Verb::get) {
      if (reply.take("VA ")) return when(take_value(request, reply), Answer::hit);
      if (reply.take("EN Z\r\n")) return Answer::wait;
      return when(reply.take("EN c") && reply.take_number(request.token) && reply.take(" W\r\n"),
                  Answer::miss);
    }
    if (reply.take("HD\r\n")) return Answer::done;
    if (request.verb == Verb::remove) return when(reply.take("NF\r\n"), Answer::done);
    return when(request.verb == Verb::fill && (reply.take("EX\r\n") || reply.take("NF\r\n")),
                Answer::refused);
  }
};

class Resp : public Dialect {
 public:
  using Dialect::Dialect;

  void write(const Request& request, Bytes& out) const {
    if (request.verb == Verb::remove) {
      out << "*2\r\n$3\r\nDEL\r\n" << before_digits_ << request.digits() << "\r\n";
    } else if (request.verb == Verb::get) {
      if (request.first) out << get_;
      out << before_digits_ << request.digits() << "\r\n";
    } else {
      out << set_ << before_digits_ << request.digits() << "\r\n$" << request.size;
      write_value(request, out);
      out << expiry_;
    }
  }

  std::optional<Answer> check(Request& request, Reply& reply) const {
    if (request.verb == Verb::remove) {
      return when(reply.take(":1\r\n") || reply.take(":0\r\n"), Answer::done);
    }
    if (request.verb != Verb::get) return when(reply.take("+OK\r\n"), Answer::done);
    if (request.first && !request.last && !reply.take(array_)) return std::nullopt;
    if (reply.take("$-1\r\n")) return Answer::miss;
    return when(reply.take("$") && take_value(request, reply), Answer::hit);
  }

 private:
  static std::string line(char kind, std::size_t number) {
    return kind + std::to_string(number) + "\r\n";
  }
  static std::string bulk(const std::string& text) {
    return line('$', text.size()) + text + "\r\n";
  }

  std::string before_digits_ = line('$', plan_.key_bytes) + prefix_;
  std::string array_ = line('*', plan_.keys_per_get);
  std::string get_ =
      line('*', plan_.keys_per_get + 1) + bulk(plan_.keys_per_get == 1 ? "GET" : "MGET");
  std::string set_ = line('*', plan_.ttl != 0 ? 5 : 3) + bulk("SET");
  std::string expiry_ = plan_.ttl != 0 ? bulk("EX") + bulk(std::to_string(plan_.ttl)) : "";
};

}  // namespace leasehold::bench
