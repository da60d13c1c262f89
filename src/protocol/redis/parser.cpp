#include "protocol/redis/parser.h"

#include <stdexcept>

namespace leasehold::redis {
namespace {

using protocol::Step;

// Enough for the longest key and a value that is not large.
constexpr std::size_t kLongestShortRequest = std::size_t{20} << 10;
// The input budget admits a connection once for each request. So beyond this, where the budget
// begins, a request whose end is still unknown is a long one.
constexpr std::size_t kLongestUnfinished = 4000;

Step fail(Fault fault, std::string_view input, std::size_t at, Request& request) {
  request.kind = Request::Kind::fault;
  request.fault = fault;
  request.bytes = input.substr(at);
  return {.consumed = input.size()};
}

Step leave_as_long(Request& request) {
  request.kind = Request::Kind::long_request;
  return {};
}

// The first `understood` bytes are whole words.
Step wait_for(std::size_t needed, std::size_t understood, Request& request) {
  return understood > kLongestUnfinished ? leave_as_long(request) : Step{.needed = needed};
}

[[gnu::noinline]] Step parse_line(std::string_view input, Request& request) {
  const std::size_t end = input.substr(0, kLongestUnfinished + 1).find('\n');
  if (end == std::string_view::npos) return wait_for(input.size() + 1, input.size(), request);
  request.kind = Request::Kind::line;
  request.bytes = input.substr(0, end);
  return {.consumed = end + 1};
}

}  // namespace

Header read_any_header(std::string_view input) {
  constexpr std::size_t kLongestLine = 24;
  const std::size_t end = input.substr(0, kLongestLine).find('\r');
  if (end == std::string_view::npos) return {.malformed = input.size() >= kLongestLine};
  if (end + 1 == input.size()) return {};
  const std::optional<std::int64_t> number = parse_integer(input.substr(1, end - 1));
  if (input[end + 1] != '\n') return {.bad_line_end = true};
  if (!number) return {.malformed = true};
  return {*number, end + kLineEnd.size()};
}

Step parse(std::string_view input, Request& request) {
  request.word_count = 0;
  if (input.empty()) return {.needed = 1};
  if (input.front() != '*') return parse_line(input, request);
  const Header count = read_header(input);
  if (const Fault fault = fault_of_word_count(count); fault != Fault::none) {
    return fail(fault, input, 0, request);
  }
  if (count.bytes == 0) return {.needed = input.size() + 1};

  const auto words = static_cast<std::size_t>(std::max<std::int64_t>(count.number, 0));
  std::size_t at = count.bytes;
  for (std::size_t index = 0; index < words; ++index) {
    if (at == input.size()) return wait_for(at + 1, at, request);
    if (input[at] != '$') return fail(Fault::word_type, input, at, request);
    const Header length = read_header(input.substr(at));
    if (const Fault fault = fault_of_word_length(length); fault != Fault::none) {
      return fail(fault, input, at, request);
    }
    if (length.bytes == 0) return wait_for(input.size() + 1, at, request);

    const auto size = static_cast<std::size_t>(length.number);
    const std::size_t end = at + length.bytes + size + kLineEnd.size();
    if (end > kLongestShortRequest) return leave_as_long(request);
    if (end > input.size()) return wait_for(end, at, request);
    const char* const word = input.data() + at + length.bytes;
    if (std::string_view{word + size, kLineEnd.size()} != kLineEnd) {
      return fail(Fault::line_end, input, at, request);
    }
    if (index < request.first_words.size()) request.first_words[index] = {word, size};
    at = end;
  }
  const bool few = words <= request.first_words.size();
  request.kind = few ? Request::Kind::few_words : Request::Kind::many_words;
  request.word_count = words;
  request.bytes = {input.data(), at};
  return {.consumed = at};
}

std::vector<std::string_view> split_array(const Request& request) {
  std::vector<std::string_view> words(request.word_count);
  std::string_view rest = request.bytes.substr(read_header(request.bytes).bytes);
  for (std::string_view& word : words) {
    const Header length = read_header(rest);
    word = rest.substr(length.bytes, length.number);
    rest.remove_prefix(length.bytes + word.size() + kLineEnd.size());
  }
  return words;
}

std::string describe(Fault fault, std::string_view found) {
  const std::string opening = "ERR Protocol error: ";
  switch (fault) {
    case Fault::none:
      break;
    case Fault::word_count:
      return opening + "invalid multibulk length";
    case Fault::word_length:
      return opening + "invalid bulk length";
    case Fault::word_type:
      return opening + "expected '$', got '" + found.front() + "'";
    case Fault::line_end:
      return opening + "invalid CRLF in request";
    case Fault::inline_length:
      return opening + "too big inline request";
    case Fault::inline_quotes:
      return opening + "unbalanced quotes in request";
    case Fault::before_login:
      return opening + "unauthenticated bulk length";
  }
  throw std::logic_error("there was no fault to describe");
}

}  // namespace leasehold::redis
