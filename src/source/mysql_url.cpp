#include "source/mysql_url.h"

#include <algorithm>
#include <utility>

#include "base/address.h"
#include "base/key_spelling.h"
#include "base/parse.h"
#include "source/database.h"

namespace leasehold::source {
namespace {

[[noreturn]] void refuse_url(const std::string& cause) {
  throw Error("the source's URL is malformed: " + cause);
}

// Removes what comes before the first `separator`, and that too.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

// Clients differ in letter case, and in whether they write `ssl-mode`, `ssl_mode` or `sslMode`.
std::string plain_word(std::string_view word) {
  std::string plain = lower_case(word);
  std::erase_if(plain, [](char letter) { return letter == '-' || letter == '_'; });
  return plain;
}

MysqlUrl::Tls tls_mode(const std::string& word) {
  if (word == "disabled") return MysqlUrl::Tls::disabled;
  if (word == "preferred") return MysqlUrl::Tls::preferred;
  if (word == "required") return MysqlUrl::Tls::required;
  if (word == "verifyidentity") return MysqlUrl::Tls::verify_identity;
  refuse_url("ssl-mode is one of disabled, preferred, required and verify_identity");
}

void read_parameters(std::string_view query, MysqlUrl& url) {
  std::optional<MysqlUrl::Tls> mode;
  while (!query.empty()) {
    std::string_view pair = take_until(query, '&');
    const std::string name = plain_word(take_until(pair, '='));
    const std::string value = decode_percent(pair);
    if (name == "socket") {
      url.socket = value;
    } else if (name == "sslmode") {
      mode = tls_mode(plain_word(value));
    } else if (name == "sslca") {
      url.tls_ca = value;
    } else if (name == "sslcert") {
      url.tls_certificate = value;
    } else if (name == "sslkey") {
      url.tls_key = value;
    } else {
      refuse_url("its parameters can be socket, ssl-mode, ssl-ca, ssl-cert and ssl-key");
    }
  }
  url.tls = mode.value_or(url.tls_ca.empty() ? url.tls : MysqlUrl::Tls::verify_identity);
}

void read_address(std::string_view text, MysqlUrl& url) {
  if (text.empty()) return;
  const std::optional<HostAndPort> address = split_address(text);
  if (!address) refuse_url("its host is not a name or an address");
  url.host = decode_percent(address->host);
  if (!address->port) return;
  url.port = parse_number<std::uint16_t>(*address->port).value_or(0);
  if (url.port == 0) refuse_url("its port is not a number from 1 to 65535");
}

}  // namespace

MysqlUrl MysqlUrl::parse(std::string_view url) {
  require_unambiguous(url);
  std::string_view rest = url.substr(url.find("://") + 3);
  MysqlUrl parsed;
  if (rest.find('@') < rest.find('/')) {
    std::string_view login = take_until(rest, '@');
    const bool has_password = login.find(':') != login.npos;
    parsed.user = decode_percent(take_until(login, ':'));
    if (has_password) parsed.password = decode_percent(login);
  }
  std::string_view path = take_until(rest, '?');
  read_address(take_until(path, '/'), parsed);
  parsed.database = decode_percent(path);
  read_parameters(rest, parsed);
  return parsed;
}

}  // namespace leasehold::source
