#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/redis/client.h"

namespace leasehold::fake {

using RedisWords = std::vector<std::string>;

inline std::string encode(const RedisWords& words) {
  std::string bytes = "*" + std::to_string(words.size()) + "\r\n";
  for (const std::string& word : words)
    bytes += "$" + std::to_string(word.size()) + "\r\n" + word + "\r\n";
  return bytes;
}

// A reply in RESP2.
struct RedisReply {
  char kind = '_';  // Its first byte, or `_` for a null.
  std::string text;
  std::vector<RedisReply> elements;

  // Takes a whole one from the front of the bytes.
  static RedisReply take(std::string_view& bytes) {
    const std::string_view line = bytes.substr(0, bytes.find("\r\n"));
    bytes.remove_prefix(line.size() + 2);
    if (line == "$-1") return {};
    RedisReply reply{line.front(), std::string{line.substr(1)}};
    if (reply.kind == '$') {
      reply.text = bytes.substr(0, std::stoul(reply.text));
      bytes.remove_prefix(reply.text.size() + 2);
    } else if (reply.kind == '*') {
      reply.elements.resize(std::stoul(reply.text));
      for (RedisReply& element : reply.elements) element = take(bytes);
    }
    return reply;
  }

  // Like `[hit v nil nil]`.
  [[nodiscard]] std::string spelled() const {
    if (kind != '*') return kind == '_' ? "nil" : text;
    std::string all;
    for (const RedisReply& element : elements) all += (all.empty() ? "" : " ") + element.spelled();
    return "[" + all + "]";
  }
};

// The server's end of one Redis connection, as a worker drives it, but with no socket.
class RedisPeer {
 public:
  RedisPeer(redis::Host& host, cache::Caller& caller, cache::Context& context)
      : host_(host), context_(context), statistics_(host.commands), client_(host, caller) {}

  // Does all that it can with what has come so far. Call it with nothing to resume a wait.
  void receive(std::string_view bytes = {}) {
    input_ += bytes;
    std::string_view rest = input_;
    while (!closed() && step(rest)) {
    }
    input_.erase(0, input_.size() - rest.size());
  }

  // Until then they are unsent, and hold their memory.
  std::string take_replies() {
    std::string bytes;
    output_.visit([&](std::string_view piece, const auto& /*owner*/) { bytes += piece; });
    output_.clear();
    return bytes;
  }

  [[nodiscard]] const redis::Progress& progress() const { return progress_; }
  [[nodiscard]] bool closed() const { return progress_.state == State::closing; }
  [[nodiscard]] std::size_t held_input() const { return input_.size(); }
  [[nodiscard]] const redis::Statistics& statistics() const { return statistics_; }

 private:
  using State = redis::Progress::State;

  // False when it must wait.
  bool step(std::string_view& rest) {
    if (progress_.finished()) {
      redis::Request request;
      const protocol::Step parsed = redis::parse(rest, request);
      if (!parsed.has_request()) return false;
      rest.remove_prefix(parsed.consumed);
      const std::string_view* const text = redis::Client::likely_key(request);
      Key key = host_.cache.key(text != nullptr ? *text : "", client_.profile().database.get());
      host_.cache.prefetch({&key, 1});
      progress_ = client_.execute(request, text != nullptr ? &key : nullptr, turn(rest));
    } else {
      progress_ = client_.resume(rest, [](auto /*room*/) { return std::size_t{0}; }, turn(rest));
    }
    return progress_.finished() || progress_.state == State::listing || progress_.needed == 0;
  }

  redis::Turn turn(std::string_view behind) {
    return {context_, statistics_, output_, behind.empty()};
  }

  redis::Host& host_;
  cache::Context& context_;
  redis::Statistics statistics_;
  redis::Client client_;
  redis::Progress progress_;
  std::string input_;
  protocol::Output output_;
};

}  // namespace leasehold::fake
