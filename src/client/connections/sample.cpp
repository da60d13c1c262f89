#include "client/connections/sample.h"

#include <algorithm>
#include <string>
#include <unordered_set>

namespace leasehold::client {

void gather_sample(Connection& connection, const Protocol& protocol, std::size_t count,
                   std::string_view prefix, const KeyVisitor& visit) {
  constexpr std::size_t kLargestSample = 1000;
  constexpr int kMostSamples = 8;
  std::unordered_set<std::string> seen;
  const KeyVisitor visit_once = [&](const KeyInfo& info) {
    if (seen.size() < count && seen.insert(info.key).second) visit(info);
  };
  const std::size_t each = std::min(count, kLargestSample);
  for (int sample = 0; sample < kMostSamples && seen.size() < count; ++sample) {
    if (protocol.sample_keys(connection, each, prefix, visit_once) < kLargestSample) return;
  }
}

}  // namespace leasehold::client
