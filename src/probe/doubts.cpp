#include "probe/doubts.h"

#include <cctype>

#include "monitor/escape.h"

namespace leasehold::probe {
namespace {

// What a framework has put before keys that otherwise fit, as Django does with `:1:`.
std::optional<std::string> missing_namespace(const source::KeyTemplate& pattern,
                                             const std::vector<client::KeyInfo>& keys) {
  for (const client::KeyInfo& info : keys) {
    const std::string& key = info.key;
    const std::size_t start = key.find(pattern.prefix());
    if (start == 0 || start == key.npos) continue;
    const bool is_whole_word = std::isalnum(static_cast<unsigned char>(key[start - 1])) == 0;
    if (is_whole_word && pattern.match(key.substr(start))) return key.substr(0, start);
  }
  return std::nullopt;
}

}  // namespace

Doubts doubts_about(const client::ProbeReport& report, const Checks& checks,
                    const std::vector<client::KeyInfo>& other_keys) {
  Doubts doubts;
  for (const source::KeyTemplate& pattern : checks.unused()) {
    std::string doubt = "no cached key fits the check of '" + pattern.text() + "'";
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
