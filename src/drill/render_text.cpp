#include <fmt/core.h>

#include <algorithm>

#include "drill/render.h"
#include "drill/summary.h"

namespace leasehold::drill {

std::string render_text(const Outcome& outcome) {
  std::vector<Cells> rows(2);
  for (std::size_t column = 0; column < kColumns.size(); ++column) {
    rows[0][column] = kColumns[column].upper;
    rows[1][column] = kColumns[column].lower;
  }
  for (const Measurement& measurement : outcome.measurements) {
    rows.push_back(cells_of(outcome, measurement));
  }
  std::array<std::size_t, kColumns.size()> widths{};
  for (const Cells& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }

  std::string text;
  for (const Cells& row : rows) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (std::size_t column = 1; column < row.size(); ++column) {
      text += fmt::format("  {:>{}}", row[column], widths[column]);
    }
    text += '\n';
  }
  for (const auto& paragraph : {conclusion(outcome), caveats(outcome)}) {
    if (!paragraph.empty()) text += '\n';
    for (const std::string& line : paragraph) text += line + '\n';
  }
  return text;
}

}  // namespace leasehold::drill
