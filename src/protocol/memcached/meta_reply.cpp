#include <algorithm>
#include <string>

#include "protocol/memcached/parsing.h"
#include "protocol/memcached/replies.h"

namespace leasehold::memcached {
namespace {

void write_meta_key(const Request& request, ReplyWriter& writer) {
  if (request.format.base64)
    return writer.write(std::string_view{encode_base64(request.command.key)});
  writer.write(request.command.key);
}

// The flags besides O and k that this answer can return.
std::string_view returnable_flags(Form form, const Result& result) {
  const bool ok = result.status == Status::ok;
  switch (form) {
    case Form::meta_get:
      return ok ? "cfhlst" : result.granted ? "c" : "";
    case Form::meta_set:
      return "cs";
    case Form::meta_arithmetic:
      return ok ? "ct" : "";
    default:
      return "";
  }
}

void write_returned_flags(const Request& request, const Result& result, ReplyWriter& writer) {
  const ReplyFormat& format = request.format;
  const std::string_view returnable = returnable_flags(format.form, result);
  const bool ok = result.status == Status::ok;
  for (const char letter : format.letters) {
    if (letter == '\0') return;
    if (letter != 'O' && letter != 'k' && std::ranges::count(returnable, letter) == 0) continue;
    writer.write(' ', letter);
    // clang-format off
    switch (letter) {
      case 'O': writer.write(format.opaque_token); break;
      case 'c': writer.write(ok || result.granted ? result.cas : 0); break;
      case 'f': writer.write(result.flags); break;
      case 'h': writer.write(result.fetched ? '1' : '0'); break;
      case 'l': writer.write(result.idle_s); break;
      case 't': writer.write(result.ttl_s); break;
      case 's':
        writer.write(format.form == Form::meta_set ? result.number : result.value.size());
        break;
      default:
        write_meta_key(request, writer);
        if (format.base64) writer.write(" b");
    }
    // clang-format on
  }
}

void write_lease_flags(const Request& request, const Result& result, ReplyWriter& writer) {
  // In memcached's dialect the token is the public CAS, sent only when asked for.
  if (result.granted && (request.command.wait_ms || result.status != Status::ok)) {
    if (std::ranges::count(request.format.letters, 'c') == 0) writer.write(" c", result.cas);
    if (result.floor) writer.write(" V", *result.floor);
  }
  if (result.busy) writer.write(" Z");
  if (result.stale) writer.write(" X");
  if (result.granted) writer.write(" W");
}

[[gnu::flatten]] void write_meta_get(const Request& request, const Result& result, Output& output) {
  const ReplyFormat& format = request.format;
  const bool found = result.status == Status::ok;
  const bool leased = result.granted || result.busy || result.stale;
  if (!found && !leased && format.quiet) return;
  const bool with_value = found && format.with_value && format.unless_cas != result.cas;

  ReplyWriter writer{output, result.value.tail.size()};
  if (with_value) {
    writer.write("VA ", result.value.size());
  } else {
    writer.write(found ? "HD" : "EN");
  }
  if (format.letters.front() != '\0') write_returned_flags(request, result, writer);
  if (leased) write_lease_flags(request, result, writer);
  writer.write("\r\n");
  if (with_value) writer.write(result.value, "\r\n");
}

void write_meta_change(const Request& request, const Result& result, Output& output) {
  const ReplyFormat& format = request.format;
  const bool ok = result.status == Status::ok;
  if (ok && format.quiet) return;
  const bool with_value = ok && format.with_value && format.form == Form::meta_arithmetic;

  const std::string number = with_value ? std::to_string(result.number) : "";
  ReplyWriter writer{output};
  if (with_value) {
    writer.write("VA ", number.size());
  } else {
    writer.write(ok                                  ? "HD"
                 : result.status == Status::absent   ? "NF"
                 : result.status == Status::mismatch ? "EX"
                                                     : "NS");
  }
  if (format.letters.front() != '\0') write_returned_flags(request, result, writer);
  writer.write("\r\n");
  if (with_value) writer.write(std::string_view{number}, "\r\n");
}

void write_meta_debug(const Request& request, const Result& result, Output& output) {
  ReplyWriter writer{output};
  if (result.status != Status::ok) return writer.write("EN\r\n");
  writer.write("ME ");
  write_meta_key(request, writer);
  writer.write(" exp=", result.ttl_s, " la=", result.idle_s, " cas=", result.cas,
               " fetch=", std::string_view{result.fetched ? "yes" : "no"}, " cls=", kSlabClass,
               " size=", request.command.key.size() + result.value.size(), "\r\n");
}

}  // namespace

void write_meta_result(const Request& request, const Result& result, Output& output) {
  if (request.format.form == Form::meta_get) return write_meta_get(request, result, output);
  if (request.format.form == Form::meta_debug) return write_meta_debug(request, result, output);
  write_meta_change(request, result, output);
}

}  // namespace leasehold::memcached
