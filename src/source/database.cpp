#include "source/database.h"

#include "base/parse.h"
#include "source/postgres.h"
#include "source/sqlite.h"

namespace leasehold::source {

Engine engine_of(std::string_view url) {
  const std::size_t colon = url.find(':');
  if (colon != std::string_view::npos) {
    const std::string_view scheme = url.substr(0, colon);
    if (equal_ignoring_case(scheme, "sqlite")) return Engine::sqlite;
    if ((equal_ignoring_case(scheme, "postgresql") || equal_ignoring_case(scheme, "postgres")) &&
        url.substr(colon).starts_with("://")) {
      return Engine::postgresql;
    }
  }
  // Not quoted: in text of an unknown form, a password could be anywhere.
  throw Error("the source must be postgresql://USER@HOST/DATABASE or sqlite:PATH");
}

std::unique_ptr<Database> open(const std::string& url, const Options& options) {
  if (engine_of(url) == Engine::postgresql) return open_postgres(url, options);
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

}  // namespace leasehold::source
