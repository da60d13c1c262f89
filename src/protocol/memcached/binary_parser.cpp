#include <algorithm>
#include <limits>

#include "protocol/memcached/packet.h"
#include "protocol/memcached/parsing.h"
#include "protocol/memcached/reply.h"

namespace leasehold::memcached {
namespace {

// A request's header. Its body is extras, key and value, in that order.
struct PacketHeader {
  explicit PacketHeader(const char* bytes)
      : opcode(loud_opcode(load_big_endian<std::uint8_t>(bytes + 1))),
        key_bytes(load_big_endian<std::uint16_t>(bytes + 2)),
        extras_bytes(load_big_endian<std::uint8_t>(bytes + 4)),
        body_bytes(load_big_endian<std::uint32_t>(bytes + 8)),
        cas(load_big_endian<std::uint64_t>(bytes + 16)) {}

  [[nodiscard]] std::size_t value_bytes() const { return body_bytes - extras_bytes - key_bytes; }

  Opcode opcode;
  std::size_t key_bytes;
  std::size_t extras_bytes;
  std::size_t body_bytes;
  std::uint64_t cas;
};

// The operation of a command on a key, and the extras it must have.
struct PacketShape {
  Op op;
  std::size_t extras_bytes = 0;
  bool has_value = false;
};

std::optional<PacketShape> shape_of(Opcode opcode) {
  // clang-format off
  switch (opcode) {
    case Opcode::get:
    case Opcode::get_with_key: return PacketShape{Op::get};
    case Opcode::get_and_touch:
    case Opcode::get_and_touch_with_key: return PacketShape{Op::get, 4};
    case Opcode::touch: return PacketShape{Op::touch, 4};
    case Opcode::set: return PacketShape{Op::set, 8, true};
    case Opcode::add: return PacketShape{Op::add, 8, true};
    case Opcode::replace: return PacketShape{Op::replace, 8, true};
    case Opcode::append: return PacketShape{Op::append, 0, true};
    case Opcode::prepend: return PacketShape{Op::prepend, 0, true};
    case Opcode::remove: return PacketShape{Op::remove};
    case Opcode::increment: return PacketShape{Op::increment, 20};
    case Opcode::decrement: return PacketShape{Op::decrement, 20};
    default: return std::nullopt;
  }
  // clang-format on
}

// Binary exptimes are unsigned: the largest mean the far future, not the past.
std::int32_t load_exptime(const char* bytes) {
  constexpr std::uint32_t kLatest = std::numeric_limits<std::int32_t>::max();
  return static_cast<std::int32_t>(std::min(load_big_endian<std::uint32_t>(bytes), kLatest));
}

Step refuse_and_close(Parsing& parsing, PacketStatus status) {
  parsing.request.format.status = status;
  parsing.request_bytes = kPacketHeaderBytes;
  return parsing.answer_and_close({});
}

Step refuse_and_skip(Parsing& parsing, const PacketHeader& header, PacketStatus status,
                     Kind kind = Kind::canned) {
  parsing.request.format.status = status;
  parsing.state.skip_bytes = header.body_bytes;
  parsing.request_bytes = kPacketHeaderBytes;
  return parsing.answer({}, kind);
}

void read_extras(std::string_view extras, Command& command) {
  const char* const bytes = extras.data();
  if (extras.size() == 4) {
    command.exptime = load_exptime(bytes);
  } else if (extras.size() == 8) {
    command.flags = load_big_endian<std::uint32_t>(bytes);
    command.exptime = load_exptime(bytes + 4);
  } else if (extras.size() == 20) {
    command.delta = load_big_endian<std::uint64_t>(bytes);
    command.initial = load_big_endian<std::uint64_t>(bytes + 8);
    if (extras.substr(16) != "\xff\xff\xff\xff") command.vivify = load_exptime(bytes + 16);
  }
}

Step parse_keyed_packet(Parsing& parsing, const PacketHeader& header, PacketShape shape) {
  if (header.key_bytes == 0 || header.extras_bytes != shape.extras_bytes ||
      (header.value_bytes() != 0 && !shape.has_value)) {
    return refuse_and_close(parsing, PacketStatus::invalid);
  }
  const std::string_view input = parsing.input;
  const std::size_t value_at = kPacketHeaderBytes + header.extras_bytes + header.key_bytes;
  if (input.size() < value_at) return Parsing::need(value_at);

  Command& command = parsing.request.command;
  parsing.request.kind = Kind::command;
  command.op = shape.op;
  command.key = input.substr(value_at - header.key_bytes, header.key_bytes);
  command.one_of_many = shape.op == Op::get && parsing.request.format.quiet;
  read_extras(input.substr(kPacketHeaderBytes, header.extras_bytes), command);
  if (header.cas != 0 && shape.op != Op::get && shape.op != Op::touch) {
    command.cas = header.cas;
    if (shape.op == Op::add || shape.op == Op::replace) command.op = Op::set;
  }

  const std::size_t value_bytes = header.value_bytes();
  if (shape.has_value &&
      !item_fits(header.key_bytes, value_bytes, parsing.options.max_item_bytes)) {
    command.failed = true;
    command.failure = Failure::too_large;
    return refuse_and_skip(parsing, header, PacketStatus::too_large, Kind::command);
  }
  if (value_bytes > parsing.options.longest_inline_value) [[unlikely]] {
    parsing.request_bytes = value_at;
    return parsing.upload(value_bytes);
  }
  if (input.size() < parsing.request_bytes) return Parsing::need(parsing.request_bytes);
  command.value = input.substr(value_at, value_bytes);
  return parsing.done();
}

// The body of PLAIN is "identity NUL user NUL password", and the identity is ignored.
bool check_sasl_plain(const ParserOptions& options, std::string_view body) {
  const std::size_t first = body.find('\0');
  if (first == std::string_view::npos) return false;
  body.remove_prefix(first + 1);
  const std::size_t second = body.find('\0');
  return second != std::string_view::npos &&
         options.check_login(body.substr(0, second), body.substr(second + 1));
}

Step parse_sasl_login(Parsing& parsing, const PacketHeader& header) {
  if (header.extras_bytes != 0) return refuse_and_close(parsing, PacketStatus::invalid);
  bool accepted = false;
  if (header.body_bytes <= kMaxLoginBytes) {
    if (parsing.input.size() < parsing.request_bytes) return Parsing::need(parsing.request_bytes);
    const std::string_view body = parsing.input.substr(kPacketHeaderBytes, header.body_bytes);
    accepted = header.opcode == Opcode::sasl_auth && body.substr(0, header.key_bytes) == "PLAIN" &&
               check_sasl_plain(parsing.options, body.substr(header.key_bytes));
  }
  parsing.state.logged_in = accepted;
  if (accepted) return parsing.answer("Authenticated", Kind::login_accepted);
  return refuse_and_skip(parsing, header, PacketStatus::not_allowed, Kind::login_refused);
}

Step parse_admin_packet(Parsing& parsing, const PacketHeader& header) {
  const bool delayed_flush = header.opcode == Opcode::flush && header.extras_bytes == 4;
  const std::size_t expected = header.opcode == Opcode::stat ? header.key_bytes
                               : delayed_flush               ? 4
                                                             : 0;
  if (header.body_bytes != expected) return refuse_and_close(parsing, PacketStatus::invalid);
  if (parsing.input.size() < parsing.request_bytes) return Parsing::need(parsing.request_bytes);
  const std::string_view body = parsing.input.substr(kPacketHeaderBytes, expected);

  switch (header.opcode) {
    case Opcode::version:
      return parsing.answer(kMemcachedVersion);
    case Opcode::sasl_list:
      return parsing.answer("PLAIN");
    case Opcode::quit:
      return parsing.answer_and_close({});
    case Opcode::flush:
      parsing.request.command.exptime = delayed_flush ? load_exptime(body.data()) : 0;
      return parsing.answer({}, Kind::flush);
    case Opcode::stat:
      if (body == "reset") return parsing.answer({}, Kind::reset_stats);
      parsing.request.argument = body;
      return parsing.answer({}, Kind::stats);
    default:
      return parsing.answer({});
  }
}

}  // namespace

Step parse_binary(Parsing& parsing) {
  const std::string_view input = parsing.input;
  if (input.front() != kRequestMagic) return parsing.answer_and_close({});
  if (input.size() < kPacketHeaderBytes) return Parsing::need(kPacketHeaderBytes);
  const PacketHeader header{input.data()};
  const Opcode opcode = header.opcode;
  ReplyFormat& format = parsing.request.format;
  format.form = Form::binary;
  format.opcode = static_cast<std::uint8_t>(input[1]);
  format.quiet = format.opcode != static_cast<std::uint8_t>(opcode);
  format.opaque = load_big_endian<std::uint32_t>(input.data() + 12);

  if (header.key_bytes > kMaxMemcachedKeyBytes ||
      header.extras_bytes + header.key_bytes > header.body_bytes) {
    return refuse_and_close(parsing, PacketStatus::invalid);
  }
  const bool sasl = opcode >= Opcode::sasl_list && opcode <= Opcode::sasl_step &&
                    parsing.options.check_login != nullptr;
  if (!parsing.state.logged_in && !sasl && opcode != Opcode::version) {
    return refuse_and_close(parsing, PacketStatus::not_allowed);
  }
  parsing.request_bytes = kPacketHeaderBytes + header.body_bytes;
  if (const auto shape = shape_of(opcode)) return parse_keyed_packet(parsing, header, *shape);
  if (sasl && opcode != Opcode::sasl_list) return parse_sasl_login(parsing, header);
  if (sasl || opcode == Opcode::noop || opcode == Opcode::version || opcode == Opcode::quit ||
      opcode == Opcode::flush || opcode == Opcode::stat) {
    return parse_admin_packet(parsing, header);
  }
  return refuse_and_skip(parsing, header, PacketStatus::unknown_command);
}

}  // namespace leasehold::memcached
