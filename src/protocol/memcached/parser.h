#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string_view>

#include "protocol/memcached/request.h"
#include "protocol/step.h"

namespace leasehold::memcached {

// The longest command line with its end. Lines of get, gets, gat, gats and lease-get are unbounded.
inline constexpr std::size_t kMaxLineBytes = 2048;

enum class Wire : std::uint8_t { automatic, text, binary };

struct ParserOptions {
  std::size_t max_item_bytes = std::size_t{1} << 20;
  Wire wire = Wire::automatic;  // A connection that speaks the other one is closed.
  // When set, nothing is served until it has accepted a text login or SASL PLAIN.
  std::function<bool(std::string_view user, std::string_view password)> check_login;
  // A longer value is left in the stream, behind a request of Kind::upload.
  std::size_t longest_inline_value = std::numeric_limits<std::size_t>::max();
};

// `needed` never exceeds max_item_bytes + kMaxLineBytes.
using protocol::Step;

// What is left to discard of a refused request, once ParserState::skip_bytes have gone.
enum class Skip : std::uint8_t {
  nothing,
  line,           // The rest of its line.
  body_end,       // The CRLF after its body. Anything else there closes the connection.
  possible_body,  // A body of up to ParserState::possible_bytes, if one follows.
};

// What a parser remembers between requests. Only this folder reads it.
struct ParserState {
  Wire wire = Wire::automatic;
  bool logged_in = false;
  bool closed = false;
  Skip skip = Skip::nothing;
  std::uint32_t possible_bytes = 0;
  std::uint64_t skip_bytes = 0;         // Of a refused body.
  Form read = Form::text;               // Anything else: inside the key list of such a read.
  bool several = false;                 // That read has had a key already.
  std::optional<std::int32_t> exptime;  // Of that read, if it is gat or gats.
};

// Turns one connection's bytes into requests, one key at a time. The requests are the same however
// the bytes are split. It may run ahead of execution, and never allocates.
class Parser {
 public:
  // The options must outlive the parser.
  explicit Parser(const ParserOptions& options);

  // Reads at most one request from the front of `input`, overwriting `request`. After a request
  // that `closes`, all input is consumed and ignored.
  [[nodiscard]] Step parse(std::string_view input, Request& request);

  // Discards the next bytes: the rest of an upload that failed.
  void skip(std::size_t bytes) { state_.skip_bytes = bytes; }

  // At the end of the stream, given the input left over: true when that was a store whose body
  // never came whole. `request` is then its failed command, to execute without an answer.
  [[nodiscard]] bool cut_short(std::string_view input, Request& request);

 private:
  const ParserOptions* options_;
  ParserState state_;
};

}  // namespace leasehold::memcached
