#include <fmt/format.h>

#include "drill/chart.h"
#include "drill/render.h"
#include "drill/summary.h"

namespace leasehold::drill {
namespace {

constexpr std::string_view kPageHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Leasehold drill</title>
<style>
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2230; --soft: #5b6577;
  --rule: #e2e5eb; --bad: #c8431f; --good: #0b7a75; --hue: #66748f }
@media (prefers-color-scheme: dark) { :root { --page: #12161d; --card: #1b212b; --ink: #e8ebf0;
  --soft: #9aa5b8; --rule: #2f3744; --bad: #ff8a65; --good: #4fd1c5; --hue: #9aa9c7 } }
body { margin: 0 auto; padding: 24px; max-width: 1000px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word }
h1 { margin: 0; font-size: 26px }
h2 { margin: 0; font-size: 16px }
p { margin: 4px 0; color: var(--soft) }
section { margin-top: 16px; padding: 16px 20px; background: var(--card); border-radius: 10px;
  border: 1px solid var(--rule); overflow-x: auto }
.plain, .stale { --hue: var(--bad) }
.leases, .correct { --hue: var(--good) }
b { color: var(--hue) }
.side { display: grid; gap: 0 16px; grid-template-columns: repeat(auto-fit, minmax(280px, 1fr)) }
.figure { font-size: 26px; white-space: nowrap }
.legend b { margin-right: 16px }
.legend b::before { content: ""; display: inline-block; width: 16px; margin: 0 6px 4px 0;
  border-top: 3px solid }
svg { display: block; width: 100% }
svg text { fill: var(--soft); font-size: 11px }
.grid { stroke: var(--rule) }
.line { fill: none; stroke: var(--hue); stroke-width: 2; stroke-linejoin: round }
.area { fill: var(--hue); opacity: .14 }
figure { margin: 12px 0 0 }
.many { grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)) }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 5px 8px; text-align: right; border-bottom: 1px solid var(--rule) }
th { color: var(--soft); font-size: 13px; font-weight: 500; line-height: 1.25; vertical-align: bottom }
tr > :first-child { text-align: left }
tr.plain, tr.leases { color: var(--hue); font-weight: 600 }
table + p { margin-top: 12px; font-size: 13px }
ol { margin: 8px 0; padding-left: 22px }
</style>
<h1>Leasehold drill</h1>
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

std::string contrast(std::string_view title, double plain, double leases) {
  return fmt::format(R"(<section><h2>{}</h2><p><b class="figure plain">{}</b> with plain )"
                     R"(look-aside, <b class="figure leases">{}</b> with leases</p></section>)",
                     title, grouped(plain), grouped(leases));
}

std::string headline_section(const Outcome& outcome) {
  const Measurement* const plain = outcome.find(client::Strategy::plain);
  const Measurement* const leases = outcome.find(client::Strategy::leases);
  if (!plain || !leases) return "";
  return fmt::format(
      R"(<div class="side">{}{}</div><section><h2>Load on the source</h2>)"
      R"(<p class="legend"><b class="plain">plain look-aside</b><b class="leases">leases</b>)"
      "Queries a second, in steps of {} ms</p>{}</section>\n",
      contrast("Queries in the busiest second", outcome.peak(*plain), outcome.peak(*leases)),
      contrast("Stale reads", static_cast<double>(plain->stale_reads),
               static_cast<double>(leases->stale_reads)),
      outcome.step().count(), load_chart(outcome, {plain, leases}, {960, 240}));
}

std::string table_section(const Outcome& outcome) {
  std::string html = "<section><table><tr>";
  for (const auto& [upper, lower] : kColumns) {
    html += fmt::format("<th>{} <br>{}</th>", upper, lower);
  }
  for (const Measurement& measurement : outcome.measurements) {
    html += fmt::format("</tr>\n<tr class=\"{}\"><td>{}</td>", to_string(measurement.strategy),
                        fmt::join(cells_of(outcome, measurement), "</td><td>"));
  }
  return html +
         "</tr></table><p>A stale read returned a value older than a write whose invalidation was "
         "acknowledged before the read began. Latency counts from when each read was due.</p>" +
         paragraph_of(conclusion(outcome)) + paragraph_of(caveats(outcome)) + "</section>\n";
}

std::string strategies_section(const Outcome& outcome) {
  std::string html =
      "<section><h2>Load on the source under each strategy</h2>"
      R"(<p>Queries a second, all on one scale</p><div class="side many">)";
  for (const Measurement& measurement : outcome.measurements) {
    html += fmt::format(R"(<figure><figcaption><b class="{0}">{0}</b></figcaption>{1}</figure>)",
                        to_string(measurement.strategy),
                        load_chart(outcome, {&measurement}, {310, 140}));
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
  std::string html{kPageHead};
  html += paragraph_of(introduction) + headline_section(outcome) + table_section(outcome) +
          strategies_section(outcome) + R"(<div class="side">)";
  for (const Story& story : outcome.stories) html += story_section(story);
  return html + "</div></html>\n";
}

}  // namespace leasehold::drill
