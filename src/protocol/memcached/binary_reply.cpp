#include "protocol/memcached/replies.h"

namespace leasehold::memcached {
namespace {

struct ResponseHeader {
  PacketStatus status = PacketStatus::ok;
  std::size_t extras_bytes = 0;
  std::size_t key_bytes = 0;
  std::size_t value_bytes = 0;
  std::uint64_t cas = 0;
};

[[gnu::always_inline]] inline void write_header(const ReplyFormat& format,
                                                const ResponseHeader& header, ReplyWriter& writer) {
  writer.write(kResponseMagic);
  writer.big_endian(format.opcode);
  writer.big_endian(static_cast<std::uint16_t>(header.key_bytes));
  writer.big_endian(static_cast<std::uint8_t>(header.extras_bytes));
  writer.write('\0');
  writer.big_endian(static_cast<std::uint16_t>(header.status));
  writer.big_endian(
      static_cast<std::uint32_t>(header.extras_bytes + header.key_bytes + header.value_bytes));
  writer.big_endian(format.opaque);
  writer.big_endian(header.cas);
}

std::string_view usual_text(PacketStatus status) {
  // clang-format off
  switch (status) {
    case PacketStatus::ok: break;
    case PacketStatus::not_found: return "Not found";
    case PacketStatus::exists: return "Data exists for key.";
    case PacketStatus::too_large: return "Too large.";
    case PacketStatus::invalid: return "Invalid arguments";
    case PacketStatus::not_stored: return "Not stored.";
    case PacketStatus::not_numeric: return "Non-numeric server-side value for incr or decr";
    case PacketStatus::not_allowed: return "Auth failure.";
    case PacketStatus::unknown_command: return "Unknown command";
    case PacketStatus::out_of_memory: return "Out of memory";
  }
  // clang-format on
  return {};
}

PacketStatus refusal_of(Op op, Status status) {
  if (status == Status::mismatch) return PacketStatus::exists;
  if (status == Status::not_numeric) return PacketStatus::not_numeric;
  if (status == Status::out_of_memory) return PacketStatus::out_of_memory;
  if (op == Op::append || op == Op::prepend) return PacketStatus::not_stored;
  if (status == Status::too_large) return PacketStatus::too_large;
  return op == Op::add ? PacketStatus::exists : PacketStatus::not_found;
}

void write_binary_read(const Request& request, const Result& result, Output& output) {
  const Opcode opcode = loud_opcode(request.format.opcode);
  const bool with_key = opcode == Opcode::get_with_key || opcode == Opcode::get_and_touch_with_key;
  const std::string_view key = with_key ? request.command.key : "";
  if (result.status != Status::ok) {
    if (!request.format.quiet) write_packet(request, PacketStatus::not_found, key, {}, output);
    return;
  }
  const bool with_value = opcode != Opcode::touch;
  ReplyWriter writer{output, result.value.tail.size()};
  write_header(request.format,
               {.extras_bytes = sizeof result.flags,
                .key_bytes = key.size(),
                .value_bytes = with_value ? result.value.size() : 0,
                .cas = result.cas},
               writer);
  writer.big_endian(result.flags);
  if (with_value) writer.write(key, result.value);
}

}  // namespace

void write_binary_result(const Request& request, const Result& result, Output& output) {
  const Op op = request.command.op;
  if ((op == Op::get || op == Op::touch) && result.status != Status::out_of_memory) {
    return write_binary_read(request, result, output);
  }
  if (result.status != Status::ok) {
    return write_packet(request, refusal_of(op, result.status), {}, {}, output);
  }
  if (request.format.quiet) return;
  const bool counts = op == Op::increment || op == Op::decrement;
  ReplyWriter writer{output};
  write_header(
      request.format,
      {.value_bytes = counts ? sizeof result.number : 0, .cas = op == Op::remove ? 0 : result.cas},
      writer);
  if (counts) writer.big_endian(result.number);
}

void write_packet(const Request& request, PacketStatus status, std::string_view key,
                  std::string_view value, Output& output) {
  if (key.empty() && value.empty()) value = usual_text(status);
  ReplyWriter writer{output, key.size() + value.size()};
  write_header(request.format,
               {.status = status, .key_bytes = key.size(), .value_bytes = value.size()}, writer);
  writer.write(key, value);
}

}  // namespace leasehold::memcached
