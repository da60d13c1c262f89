#include <algorithm>

#include "protocol/memcached/parsing.h"
#include "protocol/memcached/writing.h"

namespace leasehold::protocol {
namespace {

void write_meta_key(const Request& request, Pen& pen) {
  if (request.wording.base64) return pen.base64(request.command.key);
  pen.write(request.command.key);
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

void write_returned_flags(const Request& request, const Result& result, Pen& pen) {
  const Wording& wording = request.wording;
  const std::string_view returnable = returnable_flags(wording.form, result);
  const bool ok = result.status == Status::ok;
  for (const char letter : wording.letters) {
    if (letter == '\0') return;
    if (letter != 'O' && letter != 'k' && std::ranges::count(returnable, letter) == 0) continue;
    pen.write(' ', letter);
    // clang-format off
    switch (letter) {
      case 'O': pen.write(wording.opaque_token); break;
      case 'c': pen.write(ok || result.granted ? result.cas : 0); break;
      case 'f': pen.write(result.flags); break;
      case 'h': pen.write(result.fetched ? '1' : '0'); break;
      case 'l': pen.write(result.idle_s); break;
      case 't': pen.write(result.ttl_s); break;
      case 's':
        pen.write(wording.form == Form::meta_set ? result.number : result.value.size());
        break;
      default:
        write_meta_key(request, pen);
        if (wording.base64) pen.write(" b");
    }
    // clang-format on
  }
}

void write_lease_flags(const Request& request, const Result& result, Pen& pen) {
  // In memcached's dialect the token is the public CAS, sent only when asked for.
  if (result.granted && (request.command.wait_ms || result.status != Status::ok)) {
    if (std::ranges::count(request.wording.letters, 'c') == 0) pen.write(" c", result.cas);
    if (result.floor) pen.write(" V", *result.floor);
  }
  if (result.busy) pen.write(" Z");
  if (result.stale) pen.write(" X");
  if (result.granted) pen.write(" W");
}

[[gnu::flatten]] void write_meta_get(const Request& request, const Result& result, Output& output) {
  const Wording& wording = request.wording;
  const bool found = result.status == Status::ok;
  const bool leased = result.granted || result.busy || result.stale;
  if (!found && !leased && wording.quiet) return;
  const bool with_value = found && wording.with_value && wording.unless_cas != result.cas;

  Pen pen{output, result.value.tail.size()};
  if (with_value) {
    pen.write("VA ", result.value.size());
  } else {
    pen.write(found ? "HD" : "EN");
  }
  if (wording.letters.front() != '\0') write_returned_flags(request, result, pen);
  if (leased) write_lease_flags(request, result, pen);
  pen.write("\r\n");
  if (with_value) pen.write(result.value, "\r\n");
}

void write_meta_change(const Request& request, const Result& result, Output& output) {
  const Wording& wording = request.wording;
  const bool ok = result.status == Status::ok;
  if (ok && wording.quiet) return;
  const bool with_value = ok && wording.with_value && wording.form == Form::meta_arithmetic;

  Pen pen{output, result.value.tail.size()};
  if (with_value) {
    pen.write("VA ", result.value.size());
  } else {
    pen.write(ok                                  ? "HD"
              : result.status == Status::absent   ? "NF"
              : result.status == Status::mismatch ? "EX"
                                                  : "NS");
  }
  if (wording.letters.front() != '\0') write_returned_flags(request, result, pen);
  pen.write("\r\n");
  if (with_value) pen.write(result.value, "\r\n");
}

void write_meta_debug(const Request& request, const Result& result, Output& output) {
  Pen pen{output};
  if (result.status != Status::ok) return pen.write("EN\r\n");
  pen.write("ME ");
  write_meta_key(request, pen);
  pen.write(" exp=", result.ttl_s, " la=", result.idle_s, " cas=", result.cas,
            " fetch=", std::string_view{result.fetched ? "yes" : "no"}, " cls=", kSlabClass,
            " size=", request.command.key.size() + result.value.size(), "\r\n");
}

}  // namespace

void write_meta_result(const Request& request, const Result& result, Output& output) {
  if (request.wording.form == Form::meta_get) return write_meta_get(request, result, output);
  if (request.wording.form == Form::meta_debug) return write_meta_debug(request, result, output);
  write_meta_change(request, result, output);
}

}  // namespace leasehold::protocol
