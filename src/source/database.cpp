#include "source/database.h"

#include <sstream>

#include "base/parse.h"
#include "source/mysql_database.h"
#include "source/postgres.h"
#include "source/sqlite.h"

namespace leasehold::source {

Engine engine_of(std::string_view url) {
  const std::size_t colon = url.find(':');
  if (colon != std::string_view::npos) {
    const std::string scheme = lower_case(url.substr(0, colon));
    if (scheme == "sqlite") return Engine::sqlite;
    if (url.substr(colon).starts_with("://")) {
      if (scheme == "postgresql" || scheme == "postgres") return Engine::postgresql;
      if (scheme == "mysql" || scheme == "mariadb" || scheme == "mysql2") return Engine::mysql;
    }
  }
  // Not quoted: in text of an unknown form, a password could be anywhere.
  throw Error(
      "the source must be postgresql://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE or "
      "sqlite:PATH");
}

std::unique_ptr<Database> open(const std::string& url, const Options& options) {
  if (engine_of(url) == Engine::postgresql) return open_postgres(url, options);
  if (engine_of(url) == Engine::mysql) return open_mysql(url, options);
  std::string path = url.substr(url.find(':') + 1);
  if (path.starts_with("//")) path.erase(0, 2);
  return open_sqlite(path, options);
}

std::string redact(std::string_view url) {
  if (engine_of(url) == Engine::sqlite) return std::string(url);
  const std::size_t start = url.find("://") + 3;
  std::string shown(url.substr(0, start));
  std::string_view rest = url.substr(start);
  if (const std::size_t at = rest.rfind('@'); at != std::string_view::npos) {
    // After a '?', this '@' may be inside either kind of password, so nothing around it is safe.
    if (rest.find('?') < at) return shown + "...";
    shown.append(rest.substr(0, std::min(rest.find(':'), at))).push_back('@');
    rest.remove_prefix(at + 1);
  }
  return shown.append(rest.substr(0, rest.find('?')));
}

void require_unambiguous(std::string_view url) {
  const std::string_view rest = url.substr(url.find("://") + 3);
  const std::size_t at = rest.rfind('@');
  if (at != rest.npos && rest.find(':') < at && rest.find_first_of("@/") != at) {
    throw Error(
        "the source's URL is ambiguous: in a password or parameter, write @ as %40 and / as %2F");
  }
}

std::string one_line(std::string_view message) {
  std::istringstream words{std::string(message)};
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

}  // namespace leasehold::source
