#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <vector>

#include "model/usage.h"

namespace leasehold::server {

inline constexpr std::array kUsageCounts{&GroupUsage::items, &GroupUsage::bytes, &GroupUsage::hits,
                                         &GroupUsage::misses, &GroupUsage::evictions};

// Adds the rows that may not be named to the one with the empty name.
template <class Row>
void hide_names(std::vector<Row>& rows, const std::set<std::string>& shown, const auto& counts) {
  const auto is_hidden = [&](const Row& row) { return !shown.contains(row.prefix); };
  if (std::ranges::none_of(rows, is_hidden)) return;
  if (!rows.front().prefix.empty()) rows.emplace(rows.begin());
  for (const Row& row : rows) {
    for (const auto count : counts) rows.front().*count += is_hidden(row) ? row.*count : 0;
  }
  std::erase_if(rows, is_hidden);
}

}  // namespace leasehold::server
