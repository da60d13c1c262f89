#include "probe/doubts.h"

#include <cctype>

#include "monitor/escape.h"

namespace leasehold::probe {
namespace {

std::vector<std::string> some_keys(client::Client& cache) {
  constexpr std::size_t kEnough = 10'000;
  struct Enough : std::exception {};
  std::vector<std::string> keys;
  try {
    cache.list_keys("", [&](const client::KeyInfo& info) {
      keys.push_back(info.key);
      if (keys.size() == kEnough) throw Enough{};
    });
  } catch (const Enough&) {  // NOLINT(bugprone-empty-catch): the only way to end a listing.
  }
  return keys;
}

// What a framework has put before keys that otherwise fit, as Django does with `:1:`.
std::optional<std::string> missing_namespace(const source::KeyTemplate& pattern,
                                             const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    const std::size_t start = key.find(pattern.prefix());
    if (start == 0 || start == key.npos) continue;
    const bool is_whole_word = std::isalnum(static_cast<unsigned char>(key[start - 1])) == 0;
    if (is_whole_word && pattern.match(key.substr(start))) return key.substr(0, start);
  }
  return std::nullopt;
}

}  // namespace

Doubts doubts_about(const client::ProbeReport& report, const Checks& checks,
                    client::Client& cache) {
  Doubts doubts;
  const std::vector<source::KeyTemplate> unused = checks.unused();
  const auto other_keys = unused.empty() ? std::vector<std::string>{} : some_keys(cache);
  for (const source::KeyTemplate& pattern : unused) {
    std::string doubt = "no key that was seen fits the check of '" + pattern.text() + "'";
    if (const auto before = missing_namespace(pattern, other_keys)) {
      doubt += ", but some do after '" + monitor::printable(*before) + "': put that before it";
      if (report.checked == 0) doubts.error = doubt;
    }
    doubts.warnings.push_back(doubt);
  }
  const std::string& refusal = checks.refusal();
  if (report.checked == 0 && !refusal.empty()) {
    doubts.error = "the source refused every key: " + refusal;
  } else if (report.unchecked > 0) {
    doubts.error = std::to_string(report.unchecked) + " of the keys could not be checked, and " +
                   "may be stale: they are too long to be read, or the comparison failed" +
                   (refusal.empty() ? "" : ". The source last said: " + refusal);
  } else if (report.checked == 0 && report.skipped > 0) {
    doubts.error = "none of the " + std::to_string(report.skipped) + " keys seen fits a --check";
  }
  return doubts;
}

}  // namespace leasehold::probe
