#include "probe/doubts.h"

#include <algorithm>
#include <cctype>

#include "monitor/escape.h"

namespace leasehold::probe {
namespace {

// What a framework has put before a key that otherwise fits, or nothing.
std::string namespace_of(const std::string& key, const source::KeyTemplate& pattern) {
  const std::size_t start = key.find(pattern.prefix());
  if (start == 0 || start == key.npos) return {};
  const bool is_whole_word = std::isalnum(static_cast<unsigned char>(key[start - 1])) == 0;
  return is_whole_word && pattern.match(key.substr(start)) ? key.substr(0, start) : "";
}

// What a listing shows of some patterns.
struct Sightings {
  std::vector<std::string> namespaces;  // One for each pattern, or an empty one.
  bool any_fits = false;
};

Sightings look_for(const std::vector<source::KeyTemplate>& patterns,
                   std::span<client::Client> servers) {
  constexpr std::size_t kMostKeysOfAServer = 1'000'000;
  struct Enough : std::exception {};
  std::vector<std::string> found(patterns.size());
  bool any_fits = false;
  for (client::Client& server : servers) {
    if (std::ranges::none_of(found, &std::string::empty)) break;
    try {
      server.list_keys("", [&, listed = std::size_t{0}](const client::KeyInfo& info) mutable {
        for (std::size_t i = 0; i < patterns.size(); ++i) {
          if (found[i].empty()) found[i] = namespace_of(info.key, patterns[i]);
          any_fits = any_fits || patterns[i].match(info.key);
        }
        if (++listed == kMostKeysOfAServer) throw Enough{};
      });
    } catch (const Enough&) {  // NOLINT(bugprone-empty-catch): the only way to end a listing.
    }
  }
  return {std::move(found), any_fits};
}

}  // namespace

Doubts doubts_about(const client::ProbeReport& report, const Checks& checks,
                    std::span<client::Client> servers) {
  Doubts doubts;
  const std::vector<source::KeyTemplate> unused = checks.unused();
  const auto [namespaces, any_fits] = look_for(unused, servers);
  for (std::size_t i = 0; i < unused.size(); ++i) {
    const std::string doubt = "no key was compared by the check of '" + unused[i].text() + "'";
    if (namespaces[i].empty()) {
      doubts.warnings.push_back(doubt);
    } else {
      doubts.error = doubt + ", but some fit it after '" + monitor::printable(namespaces[i]) +
                     "': if they are meant, put that before it";
    }
  }
  const std::string& refusal = checks.refusal();
  if (report.checked == 0 && !refusal.empty()) {
    doubts.error = "the source refused every key: " + refusal;
  } else if (report.unchecked > 0) {
    doubts.error = std::to_string(report.unchecked) + " of the keys could not be checked, and " +
                   "may be stale: they are too long to be read, or the comparison failed" +
                   (refusal.empty() ? "" : ". The source last said: " + refusal);
  } else if (report.checked == 0 && report.skipped > 0) {
    doubts.error = "none of the " + std::to_string(report.skipped) +
                   " keys seen fits a --check and is known to its comparer, if any";
  } else if (report.seen == 0 && any_fits) {
    doubts.error = "no key was seen, although some are cached: sample for longer, or use --all";
  }
  return doubts;
}

}  // namespace leasehold::probe
