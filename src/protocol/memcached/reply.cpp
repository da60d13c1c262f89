#include "protocol/memcached/reply.h"

#include <algorithm>
#include <string>

#include "protocol/memcached/parsing.h"
#include "protocol/memcached/replies.h"

namespace leasehold::memcached {
namespace {

bool is_binary(const Request& request) { return request.format.form == Form::binary; }
bool is_meta(const Request& request) { return request.command.dialect == Dialect::meta; }

// noreply hides errors too, but the meta flag q does not.
void write_line(const Request& request, std::string_view line, Output& output) {
  if (line.empty() || (request.format.quiet && !is_meta(request))) return;
  ReplyWriter{output, line.size()}.write(line, "\r\n");
}

// The command that reads this key, if there is one: another protocol may have stored it. Base64 is
// kept for keys that need it or that it can carry.
void write_mgdump_line(std::string_view key, Output& output) {
  if (key.empty() || key.size() > kMaxMemcachedKeyBytes) return;
  const bool splits = key.find_first_of(" \r\n") != std::string_view::npos;
  ReplyWriter writer{output};
  if (is_plain_key(key) || (!splits && !fits_base64_key(key)))
    return writer.write("mg ", key, "\r\n");
  writer.write("mg ");
  writer.write(std::string_view{encode_base64(key)});
  writer.write(" b\r\n");
}

}  // namespace

void write_result(const Request& request, const Result& result, const Moment& now, Output& output) {
  const Op op = request.command.op;
  if (request.command.failed) return write_done(request, output);
  if (is_binary(request)) return write_binary_result(request, result, output);
  if (result.status == Status::not_numeric) {
    return write_line(request, "CLIENT_ERROR cannot increment or decrement non-numeric value",
                      output);
  }
  // To one key of several, or to a read that was only to leave a placeholder, that is a miss.
  const bool touches = request.command.exptime && !request.command.one_of_many;
  if (result.status == Status::out_of_memory && (op != Op::get || touches)) {
    return write_line(request, kOutOfMemory, output);
  }
  if (is_meta(request)) return write_meta_result(request, result, output);
  if (!request.format.quiet) write_text_result(request, result, now, output);
}

void write_done(const Request& request, Output& output) {
  const ReplyFormat& format = request.format;
  if (!is_binary(request)) return write_line(request, format.canned, output);
  if (format.quiet && format.status == PacketStatus::ok) return;
  write_packet(request, format.status, {}, format.canned, output);
}

void write_failure(const Request& request, std::string_view line, Output& output) {
  if (!is_binary(request)) return write_line(request, line, output);
  if (request.kind == Kind::stats) {
    return write_packet(request, PacketStatus::not_found, {}, {}, output);
  }
  write_packet(request, PacketStatus::not_allowed, {}, line, output);
}

void write_stat(const Request& request, std::string_view name, std::string_view value,
                Output& output) {
  if (is_binary(request)) return write_packet(request, PacketStatus::ok, name, value, output);
  ReplyWriter{output, name.size() + value.size()}.write("STAT ", name, ' ', value, "\r\n");
}

void write_item(const Request& request, const ListedItem& item, Output& output) {
  if (request.kind == Kind::mgdump) return write_mgdump_line(item.key, output);
  const bool as_is = request.kind == Kind::cachedump && is_plain_key(item.key);
  const std::string spelled = as_is ? item.key : encode_percent(item.key);
  const std::string_view key = spelled;
  ReplyWriter writer{output, key.size()};
  if (request.kind == Kind::cachedump) {
    return writer.write("ITEM ", key, " [", item.value_bytes, " b; ",
                        std::max<std::int64_t>(item.expires_unix, 0), " s]\r\n");
  }
  writer.write("key=", key, " exp=", item.expires_unix, " la=", item.accessed_unix,
               " cas=", item.cas, " fetch=", std::string_view{item.fetched ? "yes" : "no"},
               " cls=", kSlabClass, " size=", item.total_bytes, " flags=", item.flags, '\n');
}

void write_end(const Request& request, Output& output) {
  if (is_binary(request)) return write_packet(request, PacketStatus::ok, {}, {}, output);
  output.append(request.kind == Kind::mgdump ? "EN\r\n" : "END\r\n");
}

}  // namespace leasehold::memcached
