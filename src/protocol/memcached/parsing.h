#pragma once

#include <cstddef>
#include <string_view>

#include "protocol/memcached/parser.h"
#include "protocol/memcached/request.h"
#include "protocol/memcached/words.h"

// What the parsers of the three protocols share.
namespace leasehold::memcached {

// The longest body of a login. It is all that a stranger can make us hold.
inline constexpr std::size_t kMaxLoginBytes = 1024;
// Every item is reported as being in this one slab class.
inline constexpr unsigned kSlabClass = 1;

inline constexpr std::string_view kError = "ERROR";
inline constexpr std::string_view kBadFormat = "CLIENT_ERROR bad command line format";
inline constexpr std::string_view kBadExptime = "CLIENT_ERROR invalid exptime argument";
inline constexpr std::string_view kLineTooLong = "CLIENT_ERROR line too long";
inline constexpr std::string_view kBadChunk = "CLIENT_ERROR bad data chunk";
inline constexpr std::string_view kOutOfMemory = "SERVER_ERROR out of memory storing object";

inline void begin_command(Request& request, Op op, Form form, std::string_view key) {
  request.kind = Kind::command;
  request.format.form = form;
  request.command.op = op;
  request.command.key = key;
  if (form == Form::lease_get || form == Form::lease_set || form == Form::metaget) {
    request.command.dialect = Dialect::mcrouter;
  }
}

// One call of Parser::parse. The request starts blank.
struct Parsing {
  const ParserOptions& options;
  ParserState& state;
  std::string_view input;
  Request& request;
  // As far as is known: a text line with its end, then its data too.
  std::size_t request_bytes = 0;

  [[nodiscard]] Step done() const { return {.consumed = request_bytes}; }
  [[nodiscard]] static Step need(std::size_t bytes) { return {.needed = bytes}; }

  [[nodiscard]] Step answer(std::string_view canned, Kind kind = Kind::canned) {
    request.kind = kind;
    request.format.canned = canned;
    return done();
  }

  [[nodiscard]] Step answer_and_close(std::string_view canned) {
    request.closes = state.closed = true;
    return answer(canned);
  }

  [[nodiscard]] Step upload(std::size_t value_bytes) {
    request.kind = Kind::upload;
    request.number = value_bytes;
    return done();
  }

  // A store that failed still reaches the cache, which must drop the value it was to replace.
  [[nodiscard]] Step fail_store(std::string_view canned) {
    const std::string_view key = request.command.key;
    request.command.failed = true;
    return answer(canned,
                  key.empty() || key.size() > kMaxMemcachedKeyBytes ? Kind::canned : Kind::command);
  }
};

[[nodiscard]] Step parse_text(Parsing& parsing);
[[nodiscard]] Step parse_binary(Parsing& parsing);

// These take the words after the verb.
[[nodiscard]] Step parse_meta(Parsing& parsing, Form form, Words words);
[[nodiscard]] Step parse_admin(Parsing& parsing, std::string_view verb, Words words);
// Its line may be only the beginning of a long one, in which case `request_bytes` is zero.
[[nodiscard]] Step parse_read(Parsing& parsing, Form form, bool touches, Words words);

// Goes on with the key list of a read, at a key or inside a long run of spaces.
[[nodiscard]] Step continue_read(Parsing& parsing, std::size_t offset);

// Ends a text or meta store whose line has been read, and is sound but perhaps for its length.
[[nodiscard]] Step parse_data_block(Parsing& parsing, std::string_view length);
// Ends one whose line is at fault, with that one error. Its body is discarded.
[[nodiscard]] Step refuse_store(Parsing& parsing, std::string_view error);

}  // namespace leasehold::memcached
