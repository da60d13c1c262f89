// mg, ms, md, ma and me. They share one alphabet, and each ignores the letters it has no use for.

#include <utility>

#include "base/key_spelling.h"
#include "protocol/memcached/parsing.h"

namespace leasehold::memcached {
namespace {

constexpr std::size_t kMaxMetaWords = 20;
constexpr std::size_t kMaxOpaqueBytes = 31;
constexpr std::string_view kBadToken = "CLIENT_ERROR bad token in command line format";

// Reads flags into a request. It reads on after an error: a failed `ms` needs its key and mode.
class MetaFlags {
 public:
  explicit MetaFlags(Request& request) : request_(request) { request.command.ttl_flags = {}; }

  void read(std::string_view word) {
    const char letter = word.front();
    ++count_;
    if (letter >= '0' && letter <= '9') return refuse_flag("CLIENT_ERROR invalid flag");
    if (letter < 'A' || letter > 'z') return refuse(kBadFormat);
    if (has(letter)) return refuse_flag("CLIENT_ERROR duplicate flag");
    seen_ |= bit(letter);
    if (letter == 'N' || letter == 'T' || letter == 'R' || letter == 't') {
      request_.command.ttl_flags[ttl_flags_++] = letter;
    }
    word.remove_prefix(1);
    apply(letter, word);
  }

  void refuse(std::string_view error) {
    if (error_.empty()) error_ = error;
  }

  // memcached's ma has one answer for every fault of a flag.
  void refuse_flag(std::string_view error) {
    const bool terse = request_.format.form == Form::meta_arithmetic;
    refuse(terse ? "CLIENT_ERROR invalid or duplicate flag" : error);
  }

  [[nodiscard]] bool has(char letter) const { return (seen_ & bit(letter)) != 0; }
  [[nodiscard]] char mode(char otherwise) const { return has('M') ? mode_ : otherwise; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::string_view error() const { return error_; }

 private:
  static std::uint64_t bit(char letter) { return std::uint64_t{1} << (letter - 'A'); }

  template <typename Number>
  Number checked(std::optional<Number> number, std::string_view error = kBadToken) {
    if (!number) refuse_flag(error);
    return number.value_or(0);
  }

  void apply(char letter, std::string_view token) {
    Command& command = request_.command;
    ReplyFormat& format = request_.format;
    // clang-format off
    switch (letter) {
      case 'O':
        if (token.size() > kMaxOpaqueBytes) refuse("CLIENT_ERROR opaque token too long");
        format.opaque_token = token;
        [[fallthrough]];
      case 'c': case 'f': case 'h': case 'k': case 'l': case 's': case 't':
        format.letters[returned_++] = letter;
        break;
      case 'v': format.with_value = true; break;
      case 'q': format.quiet = true; break;
      case 'b': format.base64 = true; break;
      case 'u': command.keep_recency = true; break;
      case 'I': command.mark_stale = true; break;
      case 'x': command.keep_item = true; break;
      case 'T': command.exptime = checked(parse_exptime(token)); break;
      case 'N': command.vivify = checked(parse_exptime(token)); break;
      case 'R': command.refresh_below_s = checked(parse_exptime(token)); break;
      case 'F': command.flags = checked(parse_flags(token), kBadFormat); break;
      case 'C': command.cas = checked(parse_argument<std::uint64_t>(token)); break;
      case 'E': command.new_cas = checked(parse_argument<std::uint64_t>(token)); break;
      case 'V': command.version = checked(parse_argument<std::uint64_t>(token)); break;
      case 'w': command.wait_ms = checked(parse_argument<std::uint32_t>(token)); break;
      case 'a': command.stale_age_ms = checked(parse_argument<std::uint32_t>(token)); break;
      case 'd': command.embargo_ms = checked(parse_argument<std::uint32_t>(token)); break;
      case 'D':
        command.delta = checked(parse_argument<std::uint64_t>(token),
                                "CLIENT_ERROR invalid numeric delta value");
        break;
      case 'J':
        command.initial = checked(parse_argument<std::uint64_t>(token),
                                  "CLIENT_ERROR invalid numeric initial value");
        break;
      case 'M': mode_ = token.size() == 1 ? token.front() : '\0'; break;
      case 'p': case 'r': case 'g':  // These choose the operation.
      case 'P': case 'L':            // Hints for a proxy.
        break;
      default: refuse_flag("CLIENT_ERROR invalid flag");
    }
    // clang-format on
  }

  Request& request_;
  std::uint64_t seen_ = 0;
  std::size_t count_ = 0;
  std::size_t returned_ = 0;
  std::size_t ttl_flags_ = 0;
  char mode_ = 0;
  std::string_view error_;
};

void choose_meta_store(Command& command, MetaFlags& flags) {
  switch (flags.mode('S')) {
    case 'S':
      command.op = Op::set;
      return;
    case 'R':
      command.op = command.cas ? Op::set : Op::replace;
      return;
    case 'E':
      command.op = Op::add;
      command.cas.reset();
      return;
    case 'A':
    case 'P':
      command.op = flags.mode('S') == 'A' ? Op::append : Op::prepend;
      if (command.cas == 0U) command.cas.reset();
      return;
    default:
      command.op = Op::set;
      flags.refuse("CLIENT_ERROR invalid mode for ms M token");
  }
}

void choose_meta_arithmetic(Command& command, MetaFlags& flags) {
  const char mode = flags.mode('I');
  command.op = mode == 'D' || mode == '-' ? Op::decrement : Op::increment;
  if (command.op == Op::increment && mode != 'I' && mode != '+') {
    flags.refuse("CLIENT_ERROR invalid mode for ma M token");
  }
  if (command.cas == 0U) command.cas.reset();
}

void choose_meta_delete(Command& command, MetaFlags& flags) {
  command.op = flags.has('r') ? Op::release : flags.has('g') ? Op::remove_prefix : Op::remove;
  if (flags.has('r') && !command.cas) flags.refuse("CLIENT_ERROR flag r needs a C token");
  if (flags.has('g') && command.cas) flags.refuse("CLIENT_ERROR flag g takes no C token");
}

void choose_meta_operation(Request& request, MetaFlags& flags) {
  Command& command = request.command;
  switch (request.format.form) {
    case Form::meta_get:
      command.op = flags.has('p') ? Op::peek : Op::get;
      if (command.cas) request.format.unless_cas = std::exchange(command.cas, std::nullopt);
      return;
    case Form::meta_set:
      return choose_meta_store(command, flags);
    case Form::meta_delete:
      return choose_meta_delete(command, flags);
    case Form::meta_arithmetic:
      return choose_meta_arithmetic(command, flags);
    default:
      command.op = Op::peek;
  }
}

}  // namespace

[[gnu::flatten]] Step parse_meta(Parsing& parsing, Form form, Words words) {
  Request& request = parsing.request;
  const std::string_view key = words.next();
  if (key.empty()) return parsing.answer(kBadFormat);
  const bool stores = form == Form::meta_set;
  const std::string_view length = stores ? words.next() : "";
  request.kind = Kind::command;
  request.format.form = form;
  request.command.dialect = Dialect::meta;
  request.command.key = key;

  MetaFlags flags{request};
  while (!words.empty()) flags.read(words.next());
  if (request.format.base64) {
    request.command.key = decode_base64(key, request.decoded_key).value_or("");
    if (request.command.key.empty()) flags.refuse_flag("CLIENT_ERROR error decoding key");
  }
  choose_meta_operation(request, flags);
  request.command.omits_value = !request.format.with_value;

  std::string_view error = flags.error();
  if (key.size() > kMaxMemcachedKeyBytes) {
    error = kBadFormat;
  } else if (flags.count() + (stores ? 3 : 2) > kMaxMetaWords) {
    error = "CLIENT_ERROR options flags are too long";
  }
  if (error.empty()) return stores ? parse_data_block(parsing, length) : parsing.done();
  if (!stores) return parsing.answer(error);
  return refuse_store(parsing, parse_argument<std::uint32_t>(length) ? error : kBadFormat);
}

}  // namespace leasehold::memcached
