// The text commands that name no key.

#include <algorithm>
#include <array>

#include "protocol/memcached/parsing.h"
#include "protocol/memcached/reply.h"

namespace leasehold::memcached {
namespace {

constexpr unsigned kSlabClassLimit = 64;
constexpr std::uint32_t kMaxSampleItems = 1000;
constexpr std::string_view kVersionLine = "VERSION 1.6.45";
static_assert(kVersionLine.ends_with(kMemcachedVersion));

// Reads `[argument] [noreply]`. Nothing when there are more words than that.
std::optional<std::string_view> read_argument(Request& request, Words words) {
  if (words.count() > 2) return std::nullopt;
  request.format.quiet = words.last() == "noreply";
  const std::string_view argument = words.next();
  return argument == "noreply" && words.empty() ? "" : argument;
}

Step parse_flush(Parsing& parsing, Words words) {
  const auto delay = read_argument(parsing.request, words);
  if (!delay) return parsing.answer(kBadFormat);
  parsing.request.command.exptime = delay->empty() ? 0 : parse_exptime(*delay);
  if (!parsing.request.command.exptime) return parsing.answer(kBadExptime);
  return parsing.answer("OK", Kind::flush);
}

Step parse_verbosity(Parsing& parsing, Words words) {
  const auto word = read_argument(parsing.request, words);
  const auto level = parse_argument<std::uint32_t>(word.value_or(""));
  if (!level) return parsing.answer(kBadFormat);
  parsing.request.number = *level;
  return parsing.answer("OK", Kind::verbosity);
}

Step parse_memory_limit(Parsing& parsing, Words words) {
  const auto word = read_argument(parsing.request, words);
  const auto mebibytes = parse_argument<std::uint64_t>(word.value_or(""));
  if (!mebibytes) return parsing.answer(kError);
  if (*mebibytes < 8) {
    return parsing.answer("MEMLIMIT_TOO_SMALL cannot set maxbytes to less than 8m");
  }
  if (*mebibytes > 1'000'000'000) {
    return parsing.answer("MEMLIMIT_ADJUST_FAILED input value is megabytes not bytes");
  }
  parsing.request.number = *mebibytes;
  return parsing.answer("OK", Kind::memory_limit);
}

Step parse_cachedump(Parsing& parsing, Words words) {
  if (words.count() < 2) return parsing.answer("CLIENT_ERROR bad command line");
  const auto slab_class = parse_argument<std::uint32_t>(words.next());
  const auto limit = parse_argument<std::uint32_t>(words.next());
  if (!slab_class || !limit) return parsing.answer(kBadFormat);
  if (*slab_class >= kSlabClassLimit) return parsing.answer("CLIENT_ERROR Illegal slab id");
  if (*slab_class != kSlabClass) return parsing.answer("END");
  parsing.request.number = *limit;
  return parsing.answer({}, Kind::cachedump);
}

Step parse_stats(Parsing& parsing, Words words) {
  const std::string_view group = words.next();
  if (group == "reset") return parsing.answer("RESET", Kind::reset_stats);
  if (group == "cachedump") return parse_cachedump(parsing, words);
  parsing.request.argument = group;
  return parsing.answer({}, Kind::stats);
}

// `classes` is "all", "hash", or numbers between commas.
Step parse_dump(Parsing& parsing, Kind kind, std::string_view classes) {
  bool ours = classes == "all" || classes == "hash";
  for (std::string_view rest = ours ? "" : classes; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(','));
    const unsigned slab_class = parse_argument<unsigned>(word).value_or(0);
    if (slab_class == 0 || slab_class >= kSlabClassLimit) {
      return parsing.answer("BADCLASS invalid class id");
    }
    ours = ours || slab_class == kSlabClass;
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  // 1.6.45 begins a metadump with OK too, but clients written for earlier versions fail on it.
  if (kind == Kind::metadump) return ours ? parsing.answer({}, kind) : parsing.answer("END");
  return ours ? parsing.answer("OK", kind) : parsing.answer("OK\r\nEN");
}

Step parse_crawler(Parsing& parsing, Words words) {
  const std::string_view action = words.next();
  const std::string_view argument = words.next();
  if (argument.empty()) return parsing.answer(kError);
  if (action == "metadump" && words.empty()) return parse_dump(parsing, Kind::metadump, argument);
  if (action == "mgdump" && words.empty()) return parse_dump(parsing, Kind::mgdump, argument);
  if (action != "sample") return parsing.answer(kError);

  const auto count = parse_argument<std::uint32_t>(argument);
  const std::string_view prefix = words.next();
  if (!count || prefix.size() > kMaxMemcachedKeyBytes || !words.empty())
    return parsing.answer(kBadFormat);
  parsing.request.number = std::min(*count, kMaxSampleItems);
  parsing.request.argument = prefix;
  return parsing.answer({}, Kind::sample);
}

// These tune memcached's slabs, LRU and crawler. We have none of them, and operators' scripts
// expect success.
bool is_tuning(std::string_view verb, std::string_view action) {
  if (verb == "slabs") return action == "automove" || action == "reassign";
  if (verb == "lru") return action == "tune" || action == "mode" || action == "temp_ttl";
  return verb == "lru_crawler" && (action == "enable" || action == "disable" || action == "crawl" ||
                                   action == "tocrawl" || action == "sleep");
}

// Only a mistyped argument is refused.
Step parse_tuning(Parsing& parsing, Words words) {
  constexpr std::array<std::string_view, 8> kNames{"ratio",     "freeratio", "window", "flat",
                                                   "segmented", "all",       "hash",   "noreply"};
  parsing.request.format.quiet = words.last() == "noreply";
  words.next();
  while (!words.empty()) {
    const std::string_view word = words.next();
    const bool numbers = word.find_first_not_of("0123456789+-.,e") == std::string_view::npos;
    if (!numbers && std::ranges::count(kNames, word) == 0) return parsing.answer(kBadFormat);
  }
  return parsing.answer("OK");
}

}  // namespace

Step parse_admin(Parsing& parsing, std::string_view verb, Words words) {
  if (verb == "mn") return parsing.answer("MN");
  if (verb == "version") return parsing.answer(kVersionLine);
  if (verb == "stats") return parse_stats(parsing, words);
  if (verb == "flush_all") return parse_flush(parsing, words);
  if (verb == "verbosity") return parse_verbosity(parsing, words);
  if (verb == "cache_memlimit") return parse_memory_limit(parsing, words);
  if (is_tuning(verb, Words{words}.next())) return parse_tuning(parsing, words);
  if (verb == "lru_crawler") return parse_crawler(parsing, words);
  if (verb == "refresh_certs") return parsing.answer("OK", Kind::refresh_certs);
  if (verb == "shutdown") return parsing.answer("SERVER_ERROR: shutdown not enabled");
  // A web page can make a browser post commands to us, after a first line that ends like this.
  if (verb == "quit" || words.last().starts_with("HTTP/")) return parsing.answer_and_close({});
  constexpr std::size_t kShortestCommand = 4;  // Two letters and CRLF.
  return parsing.answer(parsing.request_bytes < kShortestCommand ? kBadFormat : kError);
}

}  // namespace leasehold::memcached
