// Lines, data blocks, and the commands on keys of the text protocol and of mcrouter.

#include <algorithm>
#include <limits>

#include "protocol/memcached/malformed_store.h"
#include "protocol/memcached/parsing.h"

namespace leasehold::memcached {
namespace {

constexpr std::uint32_t kLongestBody = std::numeric_limits<std::int32_t>::max() - 2;

// The whole line that is being parsed, without its end.
std::string_view line_of(const Parsing& parsing) {
  const std::string_view line = parsing.input.substr(0, parsing.request_bytes - 1);
  return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
}

[[gnu::flatten]] Step parse_store(Parsing& parsing, Op op, Form form, Words words) {
  Command& command = parsing.request.command;
  begin_command(parsing.request, op, form, words.next());
  const std::string_view lease = form == Form::lease_set ? words.next() : "";
  command.flags = parse_flags(words.next());
  command.exptime = parse_exptime(words.next());
  const std::string_view length = words.next();
  bool valid = command.flags && command.exptime && command.key.size() <= kMaxMemcachedKeyBytes;
  if (form != Form::store) {
    const auto cas = parse_argument<std::uint64_t>(form == Form::cas ? words.next() : lease);
    valid = valid && cas;
    command.cas = cas.value_or(0);
  }
  const std::string_view option = words.next();
  if (option == "noreply") {
    parsing.request.format.quiet = true;
  } else if (!option.empty()) [[unlikely]] {
    // memcached ignores this word. But if it is a number, it may be the real length, pushed along
    // by a space in the key. A 0 is safe either way, since no body then follows.
    valid = valid && parse_argument<std::uint64_t>(option).value_or(0) == 0;
  }
  if (!valid || !words.empty()) [[unlikely]] {
    return refuse_store(parsing, kBadFormat);
  }
  return parse_data_block(parsing, length);
}

// incr, decr, touch and delete: a key, an argument (optional for delete), and perhaps noreply.
Step parse_change(Parsing& parsing, Op op, Form form, Words words) {
  Request& request = parsing.request;
  begin_command(request, op, form, words.next());
  const std::string_view argument = words.next();
  const std::string_view option = words.next();
  if (request.command.key.empty() || (argument.empty() && op != Op::remove) || !words.empty()) {
    return parsing.answer(kBadFormat);
  }
  request.format.quiet = (option.empty() ? argument : option) == "noreply";
  if (request.command.key.size() > kMaxMemcachedKeyBytes) return parsing.answer(kBadFormat);

  if (op == Op::touch) {
    request.command.exptime = parse_exptime(argument);
    if (!request.command.exptime) return parsing.answer(kBadExptime);
  } else if (op != Op::remove) {
    const auto delta = parse_argument<std::uint64_t>(argument);
    if (!delta) return parsing.answer("CLIENT_ERROR invalid numeric delta argument");
    request.command.delta = *delta;
  }
  return parsing.done();
}

Step parse_metaget(Parsing& parsing, Words words) {
  const std::string_view key = words.next();
  if (key.empty() || key.size() > kMaxMemcachedKeyBytes || !words.empty())
    return parsing.answer(kBadFormat);
  begin_command(parsing.request, Op::peek, Form::metaget, key);
  parsing.request.command.omits_value = true;
  return parsing.done();
}

// A login is a `set` of any key to "user password".
Step parse_text_login(Parsing& parsing, std::string_view verb, Words words) {
  constexpr std::string_view kRefused = "CLIENT_ERROR authentication failure";
  constexpr std::string_view kStranger = "CLIENT_ERROR unauthenticated";
  if (verb != "set") {
    return is_storage_verb(verb) ? refuse_store(parsing, kStranger) : parsing.answer(kStranger);
  }
  for (int unused = 0; unused < 3; ++unused) words.next();
  const auto length = parse_argument<std::uint32_t>(words.next());
  const AnnouncedBody announced = announced_body(line_of(parsing));
  if (!length || *length > kLongestBody || !announced.certain || announced.bytes != length) {
    return refuse_store(parsing, kBadFormat);
  }
  if (*length > kMaxLoginBytes) {
    parsing.state.skip_bytes = std::uint64_t{*length} + 2;
    return parsing.answer(kRefused, Kind::login_refused);
  }
  const std::size_t total = parsing.request_bytes + *length + 2;
  if (parsing.input.size() < total) return Parsing::need(total);

  const std::string_view body = parsing.input.substr(parsing.request_bytes, *length);
  const std::size_t space = body.find(' ');
  parsing.request_bytes = total;
  parsing.state.logged_in =
      parsing.input.substr(total - 2, 2) == "\r\n" && space != std::string_view::npos &&
      parsing.options.check_login(body.substr(0, space), body.substr(space + 1));
  return parsing.state.logged_in ? parsing.answer("STORED", Kind::login_accepted)
                                 : parsing.answer(kRefused, Kind::login_refused);
}

Step parse_whole_line(Parsing& parsing, std::string_view verb, Words words) {
  if (verb == "set") return parse_store(parsing, Op::set, Form::store, words);
  if (verb == "mg") return parse_meta(parsing, Form::meta_get, words);
  if (verb == "ms") return parse_meta(parsing, Form::meta_set, words);
  if (verb == "md") return parse_meta(parsing, Form::meta_delete, words);
  if (verb == "ma") return parse_meta(parsing, Form::meta_arithmetic, words);
  if (verb == "me") return parse_meta(parsing, Form::meta_debug, words);
  if (verb == "delete") return parse_change(parsing, Op::remove, Form::remove, words);
  if (verb == "incr") return parse_change(parsing, Op::increment, Form::arithmetic, words);
  if (verb == "decr") return parse_change(parsing, Op::decrement, Form::arithmetic, words);
  if (verb == "touch") return parse_change(parsing, Op::touch, Form::touch, words);
  if (verb == "add") return parse_store(parsing, Op::add, Form::store, words);
  if (verb == "replace") return parse_store(parsing, Op::replace, Form::store, words);
  if (verb == "append") return parse_store(parsing, Op::append, Form::store, words);
  if (verb == "prepend") return parse_store(parsing, Op::prepend, Form::store, words);
  if (verb == "cas") return parse_store(parsing, Op::set, Form::cas, words);
  if (verb == "lease-set") return parse_store(parsing, Op::set, Form::lease_set, words);
  if (verb == "metaget") return parse_metaget(parsing, words);
  return parse_admin(parsing, verb, words);
}

Step parse_line(Parsing& parsing) {
  std::string_view line = parsing.input.substr(0, kMaxLineBytes);
  const std::size_t end = line.find('\n');
  const bool whole = end != std::string_view::npos;
  if (whole) {
    parsing.request_bytes = end + 1;
    line = {line.data(), end};
    if (line.ends_with('\r')) line.remove_suffix(1);
  } else if (line.size() < kMaxLineBytes) {
    return Parsing::need(line.size() + 1);
  }

  Words words{line};
  const std::string_view verb = words.next();
  if (parsing.state.logged_in) {
    if (verb == "get") return parse_read(parsing, Form::get, false, words);
    if (verb == "gets") return parse_read(parsing, Form::gets, false, words);
    if (verb == "gat") return parse_read(parsing, Form::get, true, words);
    if (verb == "gats") return parse_read(parsing, Form::gets, true, words);
    if (verb == "lease-get") return parse_read(parsing, Form::lease_get, false, words);
  }
  if (!whole) return parsing.answer_and_close(kLineTooLong);
  if (!parsing.state.logged_in) return parse_text_login(parsing, verb, words);
  return parse_whole_line(parsing, verb, words);
}

}  // namespace

Step parse_text(Parsing& parsing) {
  if (parsing.state.read != Form::text) return continue_read(parsing, 0);

  // A short cut for the commonest request: `get`, one ordinary key, CRLF.
  const std::string_view input = parsing.input;
  if (input.size() > 4 && std::memcmp(input.data(), "get ", 4) == 0 && parsing.state.logged_in) {
    const char* const key = input.data() + 4;
    const char* const end = input.data() + std::min(input.size(), 4 + kMaxMemcachedKeyBytes + 2);
    const char* const gap = find_gap(key, end);
    if (gap != key && end - gap >= 2 && std::memcmp(gap, "\r\n", 2) == 0) {
      begin_command(parsing.request, Op::get, Form::get, {key, gap});
      parsing.request.format.last = true;
      return {.consumed = static_cast<std::size_t>(gap + 2 - input.data())};
    }
  }
  return parse_line(parsing);
}

[[gnu::noinline]] Step refuse_store(Parsing& parsing, std::string_view error) {
  const AnnouncedBody body = announced_body(line_of(parsing));
  ParserState& state = parsing.state;
  Request& request = parsing.request;
  if (body.certain && *body.bytes > kLongestBody) {
    request.closes = state.closed = true;  // It may really follow, and is too long to wait out.
  } else if (body.certain) {
    state.skip_bytes = *body.bytes;
    state.skip = Skip::body_end;
  } else if (body.bytes) {
    state.possible_bytes =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(*body.bytes, kLongestBody));
    state.skip = Skip::possible_body;
  }
  request.format.quiet = body.noreply && body.certain && state.logged_in;
  if (!body.whole_key) request.command.key = {};  // The value of some other key must stay.
  return parsing.fail_store(error);
}

[[gnu::flatten]] Step parse_data_block(Parsing& parsing, std::string_view length) {
  const auto bytes = parse_argument<std::uint32_t>(length);
  if (!bytes || *bytes > kLongestBody) [[unlikely]] {
    return refuse_store(parsing, kBadFormat);
  }
  Command& command = parsing.request.command;
  if (!item_fits(command.key.size(), *bytes, parsing.options.max_item_bytes)) [[unlikely]] {
    parsing.state.skip_bytes = *bytes + 2;
    command.failure = Failure::too_large;
    return parsing.fail_store("SERVER_ERROR object too large for cache");
  }
  if (*bytes > parsing.options.longest_inline_value) [[unlikely]] {
    return parsing.upload(*bytes);
  }

  const std::size_t total = parsing.request_bytes + *bytes + 2;
  if (parsing.input.size() < total) return Parsing::need(total);
  const char* const value = parsing.input.data() + parsing.request_bytes;
  parsing.request_bytes = total;
  if (std::memcmp(value + *bytes, "\r\n", 2) != 0) {
    return parsing.fail_store(kBadChunk);
  }
  command.value = {value, *bytes};
  return parsing.done();
}

}  // namespace leasehold::memcached
