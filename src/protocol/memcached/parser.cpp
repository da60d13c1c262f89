#include "protocol/memcached/parser.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "protocol/memcached/packet.h"
#include "protocol/memcached/parsing.h"

namespace leasehold::memcached {
namespace {

// Copies a blank: GCC turns `part = {}` into `rep stos`, which takes longer than parsing a `get`.
template <typename Part>
void blank(Part& part) {
  static_assert(std::is_trivially_copyable_v<Part>);
  static constexpr Part kBlank{};
  std::memcpy(&part, &kBlank, sizeof part);
}

[[gnu::always_inline]] inline void blank_request(Request& request) {
  request.closes = false;
  blank(request.format);
  blank(request.command);
  request.argument = {};
  request.number = 0;
}

// The next line is the body if it has just that length, and a command if it is longer. A shorter
// one could be a command or the first line of the body, so nothing after it can be trusted.
Step skip_possible_body(ParserState& state, std::string_view input) {
  const std::size_t whole = std::size_t{state.possible_bytes} + 2;
  const std::string_view window = input.substr(0, std::min(whole, kMaxLineBytes));
  const std::size_t end = window.find('\n');
  if (end == std::string_view::npos && window.size() < std::min(whole, kMaxLineBytes)) {
    return {.needed = window.size() + 1};
  }
  state.skip = Skip::nothing;
  state.closed = window.size() < whole || end < whole - 1;
  return {.consumed = !state.closed && window.ends_with("\r\n") ? whole : 0};
}

// Consumes what belongs to a request that was refused, and needs nothing once that is done. Closes
// if it cannot tell where the next request begins.
[[gnu::noinline]] Step skip_refused(ParserState& state, std::string_view input) {
  const std::size_t skipped = std::min<std::uint64_t>(state.skip_bytes, input.size());
  state.skip_bytes -= skipped;
  input.remove_prefix(skipped);
  if (input.empty()) return {.consumed = skipped, .needed = 1};

  if (state.skip == Skip::possible_body) return skip_possible_body(state, input);
  if (state.skip == Skip::body_end) {
    if (input.size() < 2) return {.consumed = skipped, .needed = 2};
    state.skip = Skip::nothing;
    state.closed = !input.starts_with("\r\n");
    return {.consumed = skipped + 2};
  }
  if (state.skip == Skip::line) {
    const std::size_t end = input.find('\n');
    if (end == std::string_view::npos) return {.consumed = input.size(), .needed = 1};
    state.skip = Skip::nothing;
    return {.consumed = end + 1};
  }
  return {.consumed = skipped};
}

}  // namespace

Parser::Parser(const ParserOptions& options)
    : options_(&options), state_{.logged_in = !options.check_login} {}

Step Parser::parse(std::string_view input, Request& request) {
  request.kind = Kind::canned;
  std::size_t skipped = 0;
  if (state_.closed || state_.skip != Skip::nothing || state_.skip_bytes != 0) [[unlikely]] {
    if (state_.closed) return {.consumed = input.size(), .needed = 1};
    const Step step = skip_refused(state_, input);
    if (state_.closed) {
      blank_request(request);
      request.closes = true;
    }
    if (state_.closed || step.needed != 0) return step;
    skipped = step.consumed;
    input.remove_prefix(skipped);
  }
  if (input.empty()) return {.consumed = skipped, .needed = 1};

  blank_request(request);
  Parsing parsing{*options_, state_, input, request};

  if (state_.wire == Wire::automatic) [[unlikely]] {
    state_.wire = input.front() == kRequestMagic ? Wire::binary : Wire::text;
    if (options_->wire != Wire::automatic && options_->wire != state_.wire) {
      return parsing.answer_and_close({});
    }
  }
  Step step = state_.wire == Wire::text ? parse_text(parsing) : parse_binary(parsing);
  step.consumed += skipped;
  return step;
}

bool Parser::cut_short(std::string_view input, Request& request) {
  // Only a store that waits for its body leaves a command behind without finishing it.
  const bool whole = parse(input, request).has_request();
  if (request.kind != (whole ? Kind::upload : Kind::command)) return false;
  request.command.failed = true;
  return true;
}

}  // namespace leasehold::memcached
