#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/key_spelling.h"
#include "protocol/memcached/command.h"
#include "protocol/memcached/packet.h"

namespace leasehold::memcached {

// What the server does with a request, and which functions of reply.h answer it.
enum class Kind : std::uint8_t {
  command,         // Execute `command`; write_result.
  upload,          // A command whose long value has yet to be read: see upload.h.
  canned,          // Nothing to do (version, mn, noop, quit, any error); write_done.
  login_accepted,  // The parser has checked it. Count it; write_done.
  login_refused,   // Likewise.
  stats,           // Group `argument`; write_stat for each pair, then write_end; or write_failure.
  reset_stats,     // write_done.
  cachedump,       // Up to `number` items, or all for 0; write_item for each, then write_end.
  metadump,        // All items; write_item for each, then write_end.
  mgdump,          // Likewise, after write_done.
  sample,          // `number` items with the prefix `argument`; write_item, then write_end.
  flush,           // At `command.exptime`, which is always set; write_done.
  verbosity,       // Level `number`; write_done.
  memory_limit,    // `number` MiB; write_done or write_failure.
  refresh_certs,   // write_done or write_failure.
};

// The shape of the answer.
enum class Form : std::uint8_t {
  text,  // Administration and errors.
  get,
  gets,
  store,
  cas,
  arithmetic,
  remove,
  touch,
  lease_get,
  lease_set,
  metaget,
  meta_get,
  meta_set,
  meta_delete,
  meta_arithmetic,
  meta_debug,
  binary,
};

// What the answer must repeat or leave out. Only this folder reads it.
struct ReplyFormat {
  Form form = Form::text;
  bool quiet = false;       // noreply, the meta flag q, or a quiet opcode.
  bool last = false;        // The last key of a text read: END follows.
  bool with_value = false;  // v
  bool base64 = false;      // b
  std::uint8_t opcode = 0;
  PacketStatus status = PacketStatus::ok;  // Of a canned binary answer.
  std::uint32_t opaque = 0;
  std::array<char, 8> letters{};  // Meta flags to return, in order; the rest are zero.
  std::string_view opaque_token;  // O
  std::string_view canned;        // A line without its end, or a binary body. Static storage.
  std::optional<std::uint64_t> unless_cas;  // `mg C`: the value is left out when this matches.
};

// One request. It borrows the parser's input, and its key may point into itself, so it is filled
// in place and never copied. To outlive the input, see KeptRequest.
struct Request {
  Request() = default;
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  Kind kind = Kind::canned;
  bool closes = false;  // Close the connection once the answer is sent: quit, or lost framing.
  ReplyFormat format;
  Command command;
  std::string_view argument;
  std::uint64_t number = 0;
  std::array<char, kMaxBase64KeyBytes> decoded_key;  // Backs a base64 key.
};

// A request with its own copy of what it borrowed: one that takes more than a turn.
class KeptRequest {
 public:
  explicit KeptRequest(const Request& request);

  [[nodiscard]] const Request& get() const { return request_; }
  [[nodiscard]] Request& get() { return request_; }

 private:
  std::string bytes_;
  Request request_;
};

}  // namespace leasehold::memcached
