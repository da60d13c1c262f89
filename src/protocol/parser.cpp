#include "protocol/parser.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "protocol/packet.h"
#include "protocol/parsing.h"

namespace leasehold::protocol {
namespace {

// Copies a blank: GCC turns `part = {}` into `rep stos`, which takes longer than parsing a `get`.
template <typename Part>
void blank(Part& part) {
  static_assert(std::is_trivially_copyable_v<Part>);
  static constexpr Part kBlank{};
  std::memcpy(&part, &kBlank, sizeof part);
}

// Returns how much of the input belongs to a request that was refused.
std::size_t skip_refused(ParserState& state, std::string_view input) {
  if (state.closed) return input.size();
  if (state.skip_line) {
    const std::size_t end = input.find('\n');
    state.skip_line = end == std::string_view::npos;
    return state.skip_line ? input.size() : end + 1;
  }
  const std::size_t skipped = std::min<std::uint64_t>(state.skip_bytes, input.size());
  state.skip_bytes -= skipped;
  return skipped;
}

}  // namespace

Parser::Parser(const ParserOptions& options)
    : options_(&options), state_{.logged_in = !options.check_login} {}

Step Parser::parse(std::string_view input, Request& request) {
  request.kind = Kind::canned;
  std::size_t skipped = 0;
  if (state_.closed || state_.skip_line || state_.skip_bytes != 0) [[unlikely]] {
    skipped = skip_refused(state_, input);
    input.remove_prefix(skipped);
  }
  if (input.empty()) return {.consumed = skipped, .needed = 1};

  request.closes = false;
  blank(request.wording);
  blank(request.command);
  request.argument = {};
  request.number = 0;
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
  if (parse(input, request).has_request() || request.kind != Kind::command) return false;
  request.command.failed = true;
  return true;
}

}  // namespace leasehold::protocol
