#include "client/connections/crawler.h"

#include <string>
#include <thread>

#include "base/key_spelling.h"
#include "base/parse.h"
#include "client/connections/meta.h"

namespace leasehold::client {
namespace {

KeyInfo parse_key_info(std::string_view line) {
  KeyInfo info;
  for (auto field = take_word(line); !field.empty(); field = take_word(line)) {
    const std::string_view value = field.substr(field.find('=') + 1);
    if (field.starts_with("key=")) info.key = decode_percent(value);
    if (field.starts_with("cas=")) info.cas = parse_number<std::uint64_t>(value).value_or(0);
    if (field.starts_with("la=")) {
      info.last_access += Seconds{parse_number<std::int64_t>(value).value_or(0)};
    }
    info.fetched |= field == "fetch=yes";
  }
  return info;
}

// Returns the first line after the OK that later versions of memcached begin with. Its one crawler
// stays busy a moment after each listing, and its hash table is locked while it grows.
auto begin_crawl(Connection& connection, const std::string& arguments) {
  constexpr int kAttempts = 100;
  for (int attempt = 1;; ++attempt) {
    connection.send("lru_crawler " + arguments + "\r\n");
    auto line = connection.read_line();
    if (line == "OK") line = connection.read_line();
    if (!is_busy(line) || attempt == kAttempts) return line;
    std::this_thread::sleep_for(Milliseconds{10});
  }
}

// Returns how many keys the server listed.
std::size_t crawl(Connection& connection, const std::string& arguments, std::string_view prefix,
                  const KeyVisitor& visit) {
  std::size_t listed = 0;
  for (auto line = begin_crawl(connection, arguments); line != "END";
       line = connection.read_line(), ++listed) {
    if (!line.starts_with("key=")) throw_unexpected(connection, line);
    if (const KeyInfo info = parse_key_info(line); info.key.starts_with(prefix)) visit(info);
  }
  return listed;
}

}  // namespace

void crawl_all(Connection& connection, std::string_view prefix, const KeyVisitor& visit) {
  // With `all`, memcached walks its LRU lists and misses items that move between them.
  crawl(connection, "metadump hash", prefix, visit);
}

std::size_t crawl_sample(Connection& connection, std::size_t count, std::string_view prefix,
                         const KeyVisitor& visit) {
  // This command has no base64, so the server is told as much of the prefix as can be spelled.
  std::string_view spelled = prefix;
  while (needs_base64(spelled)) spelled.remove_suffix(1);
  const std::string suffix = spelled.empty() ? "" : ' ' + std::string{spelled};
  return crawl(connection, "sample " + std::to_string(count) + suffix, prefix, visit);
}

}  // namespace leasehold::client
