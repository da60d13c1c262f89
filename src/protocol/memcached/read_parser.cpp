// The key lists of get, gets, gat, gats and lease-get, which may be of any length.

#include <algorithm>

#include "protocol/memcached/parsing.h"

namespace leasehold::memcached {
namespace {

std::size_t line_ending_bytes(std::string_view text) {
  return text.starts_with('\n') ? 1 : text.starts_with("\r\n") ? 2 : 0;
}

// Reads the key of a read at `offset`, and the spaces after it, to learn whether it is the last.
// Before more spaces than fit in a line, it is taken not to be.
Step parse_read_key(Parsing& parsing, std::size_t offset) {
  ParserState& state = parsing.state;
  const std::string_view window = parsing.input.substr(offset, kMaxLineBytes);
  const char* const end = window.data() + window.size();
  const char* at = find_gap(window.data(), end);
  while (at != end && *at != ' ' && *at != '\n') at = find_gap(at + 1, end);
  std::string_view key{window.data(), at};
  if ((at == end || *at == '\n') && key.ends_with('\r')) key.remove_suffix(1);
  parsing.request_bytes = offset;

  if (key.size() > kMaxMemcachedKeyBytes) {
    state.read = Form::text;
    state.skip = Skip::line;
    return parsing.answer(kBadFormat);
  }
  while (at != end && *at == ' ') ++at;
  const std::string_view rest{at, end};
  if ((rest.empty() || rest == "\r") && window.size() < kMaxLineBytes) {
    return {.consumed = offset, .needed = window.size() + 1};
  }
  const std::size_t ending = line_ending_bytes(rest);

  Request& request = parsing.request;
  begin_command(request, Op::get, state.read, key);
  request.command.exptime = state.exptime;
  request.command.one_of_many = state.several || ending == 0;
  request.format.last = ending != 0;
  state.several = true;
  if (request.format.last) state.read = Form::text;
  return {.consumed = offset + (window.size() - rest.size()) + ending};
}

}  // namespace

Step continue_read(Parsing& parsing, std::size_t offset) {
  const std::string_view input = parsing.input;
  if (offset == input.size() || static_cast<unsigned char>(input[offset]) <= ' ') [[unlikely]] {
    offset = std::min(input.find_first_not_of(' ', offset), input.size());
    const std::string_view rest = input.substr(offset);
    if (rest.empty() || rest == "\r") return {.consumed = offset, .needed = rest.size() + 1};
    if (const std::size_t ending = line_ending_bytes(rest); ending != 0) {
      ParserState& state = parsing.state;
      state.read = Form::text;
      parsing.request_bytes = offset + ending;
      return parsing.answer(state.several || state.exptime ? "END" : kBadFormat);
    }
  }
  return parse_read_key(parsing, offset);
}

Step parse_read(Parsing& parsing, Form form, bool touches, Words words) {
  const bool whole = parsing.request_bytes != 0;
  if (whole && words.empty()) return parsing.answer(kBadFormat);
  const std::string_view time = touches ? words.next() : "";
  const auto exptime = touches ? parse_exptime(time) : std::nullopt;
  // The verb and the exptime must end within the part that has been read.
  if (!whole && words.empty() && (words.position()[-1] != ' ' || (touches && time.empty()))) {
    return parsing.answer_and_close(kLineTooLong);
  }
  if (touches && !exptime) {
    if (!whole) parsing.state.skip = Skip::line;
    return parsing.answer(kBadExptime);
  }
  if (whole && words.empty()) return parsing.answer("END");
  if (whole && words.any_longer_than(kMaxMemcachedKeyBytes)) return parsing.answer(kBadFormat);
  parsing.state.read = form;
  parsing.state.several = false;
  parsing.state.exptime = exptime;
  return continue_read(parsing, words.position() - parsing.input.data());
}

}  // namespace leasehold::memcached
