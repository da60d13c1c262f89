#pragma once

#include <array>
#include <optional>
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

inline constexpr std::array<Column, 8> kColumns{{{"peak", "queries/s"},
                                                 {"total", "queries"},
                                                 {"queries per", "invalidation"},
                                                 {"stale", "reads"},
                                                 {"keys left", "stale"},
                                                 {"", "fallbacks"},
                                                 {"p50", "ms"},
                                                 {"p99", "ms"}}};

struct Cell {
  std::string text;
  std::string_view mark;  // The one that this figure earns its row, if any.
};
using Cells = std::array<Cell, kColumns.size()>;

[[nodiscard]] Cells cells_of(const Outcome& outcome, const Measurement& measurement);
[[nodiscard]] Cell staleness_cell(std::uint64_t count);

// Those of "best", "stale", "herd" and "errors" that its figures earn.
[[nodiscard]] std::vector<std::string_view> marks_of(const Outcome& outcome,
                                                     const Measurement& measurement);

// Rounded, with commas between thousands.
[[nodiscard]] std::string grouped(double number);

[[nodiscard]] std::string title_of(const Story& story);
[[nodiscard]] std::string describe_setting(const Outcome& outcome);
[[nodiscard]] std::vector<std::string> describe_workload(const Workload& workload);
[[nodiscard]] std::vector<std::string> describe_omissions(const Outcome& outcome);

// A heading that names the best strategies. Nothing if only one ran.
[[nodiscard]] std::optional<std::string> describe_ranking(const Outcome& outcome);

// Which strategies met each bug, and how leases compared with plain look-aside.
[[nodiscard]] std::vector<std::string> findings(const Outcome& outcome);

// What a reader must know before trusting the figures: a broken promise, a busy machine, errors.
[[nodiscard]] std::vector<std::string> caveats(const Outcome& outcome);

}  // namespace leasehold::drill
