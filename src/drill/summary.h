#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "drill/outcome.h"

// The words and figures that the terminal and the HTML page share. All of it is plain text.
namespace leasehold::drill {

struct Column {
  std::string_view upper;  // A heading has two lines.
  std::string_view lower;
};

inline constexpr std::array<Column, 9> kColumns{{{"", "strategy"},
                                                 {"peak", "queries/s"},
                                                 {"total", "queries"},
                                                 {"queries per", "invalidation"},
                                                 {"stale", "reads"},
                                                 {"keys left", "stale"},
                                                 {"", "fallbacks"},
                                                 {"p50", "ms"},
                                                 {"p99", "ms"}}};
using Cells = std::array<std::string, kColumns.size()>;

[[nodiscard]] Cells cells_of(const Outcome& outcome, const Measurement& measurement);

// Rounded, with commas between thousands.
[[nodiscard]] std::string grouped(double number);

[[nodiscard]] std::string title_of(const Story& story);
[[nodiscard]] std::string describe_setting(const Outcome& outcome);
[[nodiscard]] std::vector<std::string> describe_workload(const Workload& workload);

// How leases compared with plain look-aside. Empty unless both ran.
[[nodiscard]] std::vector<std::string> conclusion(const Outcome& outcome);

// Strategies that were left out, and runs that met errors or a busy machine.
[[nodiscard]] std::vector<std::string> caveats(const Outcome& outcome);

}  // namespace leasehold::drill
