#include <fmt/format.h>

#include "drill/chart.h"
#include "drill/glossary.h"
#include "drill/ranking.h"
#include "drill/render.h"
#include "drill/style.h"
#include "drill/summary.h"

namespace leasehold::drill {
namespace {

constexpr std::string_view kPageHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Leasehold drill</title>
)";

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const bool special = std::string_view{"&<>\"'"}.find(letter) != std::string_view::npos;
    safe += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

std::string paragraph_of(const std::vector<std::string>& sentences) {
  if (sentences.empty()) return "";
  return fmt::format("<p>{}</p>\n", escaped(fmt::format("{}", fmt::join(sentences, " "))));
}

std::string class_attribute(std::string_view name) {
  return name.empty() ? "" : fmt::format(R"( class="{}")", name);
}

std::string marked_name(const Outcome& outcome, const Measurement& measurement) {
  std::string html = fmt::format("<b>{}</b>", to_string(measurement.strategy));
  for (const std::string_view mark : marks_of(outcome, measurement)) {
    html += fmt::format(R"( <mark class="{0}">{0}</mark>)", mark);
  }
  return html;
}

std::string caveats_section(const Outcome& outcome) {
  std::string paragraphs;
  for (const std::string& caveat : caveats(outcome)) paragraphs += paragraph_of({caveat});
  if (paragraphs.empty()) return "";
  return R"(<section class="caveats"><h2>Warning</h2>)" + paragraphs + "</section>\n";
}

std::string verdict_section(const Outcome& outcome) {
  const std::optional<std::string> ranking = describe_ranking(outcome);
  return fmt::format(R"(<section class="verdict"><h2>{}</h2>{}{}</section>)",
                     ranking.value_or("In this run"), paragraph_of(findings(outcome)),
                     ranking
                         ? fmt::format(R"(<p class="rule">{}</p>)", fmt::join(kRankingRule, " "))
                         : std::string{});
}

std::string contrast(std::string_view title, const Cell& plain, const Cell& leases) {
  return fmt::format(R"(<section class="contrast"><h2>{}</h2><p>)"
                     "<span><b{}>{}</b> with plain look-aside</span> "
                     "<span><b{}>{}</b> with leases</span></p></section>",
                     title, class_attribute(plain.mark), plain.text, class_attribute(leases.mark),
                     leases.text);
}

std::string comparison_section(const Outcome& outcome) {
  const Measurement* const plain = outcome.find(client::Strategy::plain);
  const Measurement* const leases = outcome.find(client::Strategy::leases);
  if (!plain || !leases) return "";
  return fmt::format(
      R"(<div class="side">{}{}</div><section><h2>Load on the source</h2>)"
      R"(<p class="legend"><b class="neutral">plain look-aside</b> <b class="accent">leases</b> )"
      R"(Queries a second, in steps of {} ms</p><div class="chart">{}</div></section>)",
      contrast("Queries in the busiest second", {grouped(outcome.peak(*plain))},
               {grouped(outcome.peak(*leases))}),
      contrast("Stale reads", staleness_cell(plain->stale_reads),
               staleness_cell(leases->stale_reads)),
      outcome.step().count(),
      load_chart(outcome, {{plain, "neutral"}, {leases, "accent"}}, Scale::own));
}

std::string table_row(const Outcome& outcome, const Measurement& measurement) {
  std::string html =
      fmt::format(R"(<tr><th scope="row">{}<p>{}</p></th>)", marked_name(outcome, measurement),
                  escaped(explanation_of(measurement.strategy)));
  const Cells cells = cells_of(outcome, measurement);
  for (std::size_t column = 0; column < cells.size(); ++column) {
    html += fmt::format(R"(<td data-heading="{} {}"{}>{}</td>)", kColumns[column].upper,
                        kColumns[column].lower, class_attribute(cells[column].mark),
                        cells[column].text);
  }
  return html + "</tr>\n";
}

std::string table_section(const Outcome& outcome) {
  std::string html = "<section><h2>Each strategy</h2><table><thead><tr><th>strategy</th>";
  for (const auto& [upper, lower] : kColumns) {
    html += fmt::format("<th>{} <br>{}</th>", upper, lower);
  }
  html += "</tr></thead><tbody>\n";
  for (const Measurement& measurement : outcome.measurements) {
    html += table_row(outcome, measurement);
  }
  html += "</tbody></table>" + paragraph_of(describe_omissions(outcome)) + "<dl>";
  for (const auto& [name, meaning] : kTerms) {
    html += fmt::format("<dt>{}</dt><dd>{}</dd>", name, meaning);
  }
  return html + "</dl></section>\n";
}

std::string charts_section(const Outcome& outcome) {
  std::string html =
      "<section><h2>Load on the source under each strategy</h2>"
      R"(<p>Queries a second, all on one scale</p><div class="many">)";
  for (const Measurement& measurement : outcome.measurements) {
    html +=
        fmt::format(R"(<figure><figcaption>{}</figcaption><div class="chart">{}</div></figure>)",
                    marked_name(outcome, measurement),
                    load_chart(outcome, {{&measurement, "neutral"}}, Scale::shared));
  }
  return html + "</div></section>\n";
}

std::string story_section(const Story& story) {
  std::string html = fmt::format("<section><h2>{}</h2><ol>", escaped(title_of(story)));
  for (const std::string& step : story.steps) html += fmt::format("<li>{}</li>", escaped(step));
  return html + fmt::format("</ol><b class=\"{}\">{}</b></section>\n",
                            story.stale ? "stale" : "correct", escaped(story.ending));
}

}  // namespace

std::string render_html(const Outcome& outcome) {
  std::vector<std::string> introduction = describe_workload(outcome.workload);
  introduction.push_back(describe_setting(outcome));
  std::string html =
      fmt::format("{}<style>{}</style>\n<h1>Leasehold drill</h1>\n", kPageHead, kStyle);
  html += paragraph_of(introduction) + caveats_section(outcome) + verdict_section(outcome) +
          comparison_section(outcome) + table_section(outcome) + charts_section(outcome) +
          R"(<div class="side">)";
  for (const Story& story : outcome.stories) html += story_section(story);
  return html + "</div></html>\n";
}

}  // namespace leasehold::drill
