#pragma once

#include <array>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/memcached/parser.h"
#include "protocol/memcached/reply.h"
#include "protocol/memcached/upload.h"

// A server with no cache and no socket, for the tests and the fuzzers.
namespace leasehold::memcached::test {

inline void require(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

inline std::string bytes_of(const Output& output) {
  std::string bytes;
  output.visit([&](std::string_view piece, const auto&) { bytes += piece; });
  require(bytes.size() == output.size(), "the output miscounted");
  return bytes;
}

// A command in the letters of the meta flags, such as "set key=value F0 T60".
inline std::string describe(const Command& command) {
  constexpr std::array kOps{"get",     "peek", "touch", "set",    "add",    "replace", "append",
                            "prepend", "incr", "decr",  "remove", "prefix", "release"};
  constexpr std::array kDialects{"", "meta:", "mcrouter:"};
  std::string text = kDialects.at(static_cast<std::size_t>(command.dialect));
  text.append(kOps.at(static_cast<std::size_t>(command.op))).append(" ").append(command.key);
  const std::string_view value = command.staged != nullptr ? command.staged->tail : command.value;
  if (!value.empty()) text.append("=").append(value);
  const auto show = [&](const char* letter, const auto& number) {
    if (number) text += letter + std::to_string(*number);
  };
  show(" F", command.flags);
  show(" T", command.exptime);
  show(" C", command.cas);
  show(" E", command.new_cas);
  show(" N", command.vivify);
  show(" R", command.refresh_below_s);
  show(" w", command.wait_ms);
  show(" a", command.stale_age_ms);
  show(" d", command.embargo_ms);
  show(" V", command.version);
  if (command.delta != 1) show(" D", &command.delta);
  if (command.initial != 0) show(" J", &command.initial);
  if (command.keep_recency) text += " u";
  if (command.mark_stale) text += " I";
  if (command.keep_item) text += " x";
  if (command.one_of_many) text += " many";
  if (command.failed) text += " failed";
  return text;
}

// What the server was asked to do, each followed by a semicolon, and what it sent back.
struct Transcript {
  std::string asked;
  std::string sent;

  bool operator==(const Transcript&) const = default;
};

class Conversation {
 public:
  using Answer = std::function<Result(const Command&)>;

  Conversation(const ParserOptions& options, Answer answer)
      : options_(options), parser_(options), answer_(std::move(answer)) {}

  void receive(std::string_view bytes) {
    input_ += bytes;
    if (input_.size() < needed_) return;
    // An exact copy, so that AddressSanitizer sees any read beyond the input.
    const std::vector<char> copy(input_.begin(), input_.end());
    std::string_view rest{copy.data(), copy.size()};
    Request request;
    do {
      if (upload_ && !receive_upload(rest)) break;
      const Step step = parser_.parse(rest, request);
      require(step.consumed <= rest.size(), "consumed more than there was");
      rest.remove_prefix(step.consumed);
      needed_ = step.needed;
      if (step.has_request()) serve(KeptRequest{request}.get());
    } while (needed_ == 0);
    require(needed_ > rest.size(), "asked for input that it had");
    require(needed_ <= options_.max_item_bytes + kMaxLineBytes, "asked for too much input");
    input_ = rest;
  }

  Transcript hang_up() {
    Request request;
    if (upload_) {
      fail_upload(upload_->get(), Failure::malformed);
      asked_ += describe(upload_->get().command) + ";";
    } else if (parser_.cut_short(input_, request)) {
      asked_ += describe(request.command) + ";";
    }
    return {asked_, bytes_of(output_)};
  }

 private:
  // False while more of the value must come.
  bool receive_upload(std::string_view& rest) {
    Request& request = upload_->get();
    needed_ = request.number + trailer_bytes(request);
    if (rest.size() < needed_) return false;
    const Value value{.tail = rest.substr(0, request.number)};
    complete_upload(request, value, rest.substr(request.number, trailer_bytes(request)));
    rest.remove_prefix(needed_);
    execute(request);
    upload_.reset();
    return true;
  }

  void serve(const Request& request) {
    require(!closed_, "a request came after the last");
    if (request.kind == Kind::command) {
      execute(request);
    } else if (request.kind == Kind::upload) {
      upload_.emplace(request);
    } else {
      administer(request);
    }
    closed_ = request.closes;
    if (closed_) asked_ += "close;";
  }

  void execute(const Request& request) {
    const Command& command = request.command;
    require(!command.key.empty() && command.key.size() <= kMaxMemcachedKeyBytes,
            "a key of a bad length");
    require(item_fits(command.key.size(), command.value.size(), options_.max_item_bytes),
            "an item over the limit");
    asked_ += describe(command) + ";";
    write_result(request, answer_(command), Moment{.unix_time = Duration{1'000'000}}, output_);
  }

  void administer(const Request& request) {
    constexpr std::array kKinds{"",       "upload", "",        "login",    "bad-login",
                                "stats",  "reset",  "dump",    "metadump", "mgdump",
                                "sample", "flush",  "verbose", "limit",    "certificates"};
    const Kind kind = request.kind;
    if (kind != Kind::canned) {
      asked_ += kKinds.at(static_cast<std::size_t>(kind));
      if (kind == Kind::flush) asked_ += " " + std::to_string(request.command.exptime.value());
      if (request.number != 0) asked_ += " " + std::to_string(request.number);
      if (!request.argument.empty()) asked_.append(" ").append(request.argument);
      asked_ += ";";
    }
    if (kind == Kind::stats) {
      if (request.argument == "unknown") return write_failure(request, "ERROR", output_);
      write_stat(request, "pid", "7", output_);
    } else if (kind == Kind::cachedump || kind == Kind::metadump || kind == Kind::mgdump ||
               kind == Kind::sample) {
      if (kind == Kind::mgdump) write_done(request, output_);
      write_item(request, {.key = "a b", .cas = 9, .value_bytes = 2, .total_bytes = 20}, output_);
    } else {
      return write_done(request, output_);
    }
    write_end(request, output_);
  }

  const ParserOptions& options_;
  Parser parser_;
  Answer answer_;
  std::optional<KeptRequest> upload_;
  std::string input_;
  std::size_t needed_ = 0;
  bool closed_ = false;
  std::string asked_;
  Output output_;
};

// Sends `first` bytes, then the rest `step` at a time, and hangs up.
inline Transcript transcript_of(std::string_view input, std::size_t first, std::size_t step,
                                const ParserOptions& options, const Conversation::Answer& answer) {
  Conversation conversation{options, answer};
  conversation.receive(input.substr(0, first));
  for (std::size_t at = first; at < input.size(); at += step) {
    conversation.receive(input.substr(at, step));
  }
  return conversation.hang_up();
}

inline bool is_ann(std::string_view user, std::string_view password) {
  return user == "ann" && password == "open sesame";
}

}  // namespace leasehold::memcached::test
