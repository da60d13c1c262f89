#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "fake_server.h"

namespace leasehold::fake {

using namespace std::chrono_literals;

inline constexpr std::string_view kKey = "price:7";

// One connection. Each request returns its answer in words, such as "hit v1", "lease", "wait",
// "stale v1 + lease" or "parked". A command with no key is about kKey.
class Actor {
 public:
  explicit Actor(Server& server, std::string host = {})
      : server_(server), host_(std::move(host)), connection_(server.connect(host_)) {}

  std::string send(Command command) {
    if (command.key.empty()) command.key = kKey;
    server_.send(connection_, command, [this, op = command.op](const Answer& answer) {
      last = answer;
      if (answer.granted) token = answer.cas;
      heard_.push_back(op == Op::get || op == Op::peek ? read_in_words(answer) : in_words(answer));
      --unanswered_;
    });
    ++unanswered_;
    server_.advance(0ms);
    return answer();
  }

  // The answer to the latest request, which may have come since.
  [[nodiscard]] std::string answer() const { return unanswered_ > 0 ? "parked" : heard_.back(); }
  [[nodiscard]] std::string previous_answer() const { return heard_.at(heard_.size() - 2); }

  std::string get(std::string_view key = kKey) { return send({.key = key}); }
  std::string set(std::string_view value, std::optional<std::int32_t> exptime = {}) {
    return send({.op = Op::set, .value = value, .exptime = exptime});
  }
  std::string add(std::string_view value) { return send({.op = Op::add, .value = value}); }
  std::string remove(std::string_view key = kKey) { return send({.op = Op::remove, .key = key}); }

  std::string meta(Command command) {
    command.dialect = Dialect::meta;
    return send(command);
  }
  std::string ask(std::string_view key = kKey) { return meta({.key = key, .wait_ms = 0}); }
  std::string wait(std::uint32_t wait_ms = 30'000) { return meta({.wait_ms = wait_ms}); }
  std::string ask_or_stale(std::uint32_t age_ms = 60'000) {
    return meta({.wait_ms = 0, .stale_age_ms = age_ms});
  }
  std::string fill(std::string_view value, std::optional<std::uint64_t> version = {}) {
    return fill_key(kKey, value, version);
  }
  std::string fill_key(std::string_view key, std::string_view value,
                       std::optional<std::uint64_t> version = {}) {
    const std::string outcome =
        meta({.op = Op::set, .key = key, .value = value, .cas = token, .version = version});
    return outcome == "ok" ? "stored" : "refused";
  }
  std::string release() { return meta({.op = Op::release, .cas = token}); }

  void reconnect() {
    server_.close(connection_);
    connection_ = server_.connect(host_);
    server_.advance(0ms);
  }

  std::uint64_t token = 0;  // The latest that it was granted.
  Answer last;

 private:
  static std::string read_in_words(const Answer& answer) {
    if (answer.lost) return "lost";
    const std::string role = answer.granted ? "lease" : answer.busy ? "wait" : "";
    if (answer.status != Status::ok) return role.empty() ? "miss" : role;
    const std::string value = answer.stale          ? "stale " + answer.text
                              : answer.text.empty() ? "empty"
                                                    : "hit " + answer.text;
    return role.empty() ? value : value + " + " + role;
  }

  static std::string in_words(const Answer& answer) {
    constexpr std::array kWords{"ok",          "absent",    "not stored",   "mismatch",
                                "not numeric", "too large", "out of memory"};
    return kWords.at(static_cast<std::size_t>(answer.status));
  }

  Server& server_;
  std::string host_;
  Server::Connection connection_;
  std::vector<std::string> heard_;
  int unanswered_ = 0;
};

// A cache with the default policy, and some connections to it.
class Scene : public testing::Test {
 protected:
  void use(const Policy& policy, std::vector<PrefixPolicy> prefixes = {}) {
    server.cache().set_policies(Policies{policy, std::move(prefixes)});
  }
  void pass(Duration time) { server.advance(time); }
  std::uint64_t counted(Counter counter) { return server.cache().stats().counters[counter]; }

  Server server{{.memory_bytes = 8 << 20, .threads = 2}, Policies{}};
  Actor ana{server};
  Actor ben{server};
  Actor cleo{server};
  Actor dev{server};
  Actor writer{server};
};

}  // namespace leasehold::fake
