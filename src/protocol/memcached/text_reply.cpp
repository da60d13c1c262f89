#include "protocol/memcached/replies.h"

namespace leasehold::memcached {
namespace {

// mcrouter's token for "somebody else fills".
constexpr std::uint64_t kHotMiss = 1;

[[gnu::flatten]] void write_text_read(const Request& request, const Result& result,
                                      Output& output) {
  const Form form = request.format.form;
  const std::string_view key = request.command.key;
  const bool found = result.status == Status::ok;
  ReplyWriter writer{output, result.value.tail.size()};
  if (form == Form::lease_get && (!found || result.stale || result.granted || result.busy)) {
    writer.write("LVALUE ", key, ' ', result.granted ? result.cas : kHotMiss, ' ', result.flags,
                 ' ', result.value.size(), "\r\n", result.value, "\r\n");
  } else if (found) {
    writer.write("VALUE ", key, ' ', result.flags, ' ', result.value.size());
    if (form == Form::gets) writer.write(' ', result.cas);
    writer.write("\r\n", result.value, "\r\n");
  }
  if (request.format.last) writer.write("END\r\n");
}

void write_metaget(const Request& request, const Result& result, const Moment& now,
                   Output& output) {
  ReplyWriter writer{output};
  if (result.status == Status::ok) {
    const std::int64_t expires = result.ttl_s < 0 ? 0 : now.to_unix_seconds(now.at) + result.ttl_s;
    writer.write("META ", request.command.key, " age: unknown; exptime: ", expires,
                 "; from: unknown\r\n");
  }
  writer.write("END\r\n");
}

}  // namespace

void write_text_result(const Request& request, const Result& result, const Moment& now,
                       Output& output) {
  const bool ok = result.status == Status::ok;
  switch (request.format.form) {
    case Form::get:
    case Form::gets:
    case Form::lease_get:
      return write_text_read(request, result, output);
    case Form::metaget:
      return write_metaget(request, result, now, output);
    case Form::arithmetic:
      if (ok) return ReplyWriter{output}.write(result.number, "\r\n");
      return output.append("NOT_FOUND\r\n");
    case Form::remove:
      return output.append(ok ? "DELETED\r\n" : "NOT_FOUND\r\n");
    case Form::touch:
      return output.append(ok ? "TOUCHED\r\n" : "NOT_FOUND\r\n");
    case Form::cas:
      if (result.status == Status::mismatch) return output.append("EXISTS\r\n");
      if (result.status == Status::absent) return output.append("NOT_FOUND\r\n");
      [[fallthrough]];
    default:
      if (ok) return output.append("STORED\r\n");
      return output.append("NOT_STORED\r\n");
  }
}

}  // namespace leasehold::memcached
