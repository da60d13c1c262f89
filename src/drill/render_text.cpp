#include <fmt/format.h>

#include <algorithm>

#include "drill/glossary.h"
#include "drill/ranking.h"
#include "drill/render.h"
#include "drill/summary.h"

namespace leasehold::drill {
namespace {

struct TextRow {
  std::string_view name;
  Cells cells;
  std::vector<std::string_view> marks;
};

std::vector<std::string> table_lines(const Outcome& outcome) {
  std::vector<TextRow> rows{{}, {.name = "strategy"}};
  for (std::size_t column = 0; column < kColumns.size(); ++column) {
    rows[0].cells[column].text = kColumns[column].upper;
    rows[1].cells[column].text = kColumns[column].lower;
  }
  for (const Measurement& measurement : outcome.measurements) {
    rows.push_back({to_string(measurement.strategy), cells_of(outcome, measurement),
                    marks_of(outcome, measurement)});
  }
  std::size_t name_width = 0;
  std::array<std::size_t, kColumns.size()> widths{};
  for (const TextRow& row : rows) {
    name_width = std::max(name_width, row.name.size());
    for (std::size_t column = 0; column < widths.size(); ++column) {
      widths[column] = std::max(widths[column], row.cells[column].text.size());
    }
  }

  std::vector<std::string> lines;
  for (const TextRow& row : rows) {
    std::string& line = lines.emplace_back(fmt::format("{:<{}}", row.name, name_width));
    for (std::size_t column = 0; column < widths.size(); ++column) {
      line += fmt::format("  {:>{}}", row.cells[column].text, widths[column]);
    }
    if (!row.marks.empty()) line += fmt::format("  {}", fmt::join(row.marks, ", "));
  }
  return lines;
}

std::vector<std::string> glossary_lines(const Outcome& outcome) {
  std::vector<std::string> lines;
  const auto define = [&](std::string_view name, std::string_view meaning) {
    lines.push_back(fmt::format("  {:<16}{}", name, meaning));
  };
  for (const Measurement& measurement : outcome.measurements) {
    define(to_string(measurement.strategy), explanation_of(measurement.strategy));
  }
  lines.emplace_back();
  for (const auto& [name, meaning] : kTerms) define(name, meaning);
  return lines;
}

std::vector<std::string> verdict_lines(const Outcome& outcome) {
  std::vector<std::string> lines = findings(outcome);
  if (const std::optional<std::string> ranking = describe_ranking(outcome)) {
    lines.insert(lines.begin(), *ranking + '.');
    lines.insert(lines.end(), kRankingRule.begin(), kRankingRule.end());
  }
  return lines;
}

}  // namespace

std::string render_warnings(const Outcome& outcome) {
  std::string text;
  for (const std::string& caveat : caveats(outcome)) text += "WARNING: " + caveat + '\n';
  return text;
}

// A terminal shows the end of the text, so what matters most comes last.
std::string render_text(const Outcome& outcome) {
  std::string text;
  for (const auto& paragraph : {glossary_lines(outcome), table_lines(outcome),
                                describe_omissions(outcome), verdict_lines(outcome)}) {
    if (!paragraph.empty()) text += fmt::format("\n{}\n", fmt::join(paragraph, "\n"));
  }
  const std::string warnings = render_warnings(outcome);
  return warnings.empty() ? text : text + '\n' + warnings;
}

}  // namespace leasehold::drill
