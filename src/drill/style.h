#pragma once

#include <string_view>

namespace leasehold::drill {

// The HTML report's style sheet. Red, amber and green only ever stand for what a run measured.
inline constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2230; --soft: #566072;
  --rule: #e2e5eb; --bad: #b8321a; --warn: #855600; --good: #0a6f55; --grey: #66748f;
  --blue: #1d5fd0; --hue: var(--ink) }
@media (prefers-color-scheme: dark) { :root { --page: #12161d; --card: #1b212b; --ink: #e8ebf0;
  --soft: #a3adbf; --rule: #2f3744; --bad: #ff9078; --warn: #e9bd5c; --good: #5fd6ae;
  --grey: #9aa9c7; --blue: #74adff } }
.stale { --hue: var(--bad) }
.herd, .errors, .caveats { --hue: var(--warn) }
.best, .correct { --hue: var(--good) }
.neutral { --hue: var(--grey) }
.accent { --hue: var(--blue) }

body { margin: 0 auto; padding: 24px; max-width: 1000px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: break-word }
h1 { margin: 0; font-size: 26px }
h2 { margin: 0; font-size: 16px }
p { margin: 4px 0 0; color: var(--soft) }
b { color: var(--hue) }
ol { margin: 8px 0; padding-left: 22px }
section { margin-top: 16px; padding: 16px 20px; background: var(--card); border-radius: 10px;
  border: 1px solid var(--rule) }
.side, .many { display: grid; column-gap: 16px }
.side { grid-template-columns: repeat(auto-fit, minmax(min(300px, 100%), 1fr)) }
.many { grid-template-columns: repeat(auto-fill, minmax(min(280px, 100%), 1fr)) }

.caveats { border-color: var(--hue); background: color-mix(in srgb, var(--hue) 9%, var(--card)) }
.caveats h2 { color: var(--hue) }
.caveats p, .verdict p { color: var(--ink) }
.verdict h2 { font-size: 20px; line-height: 1.35 }
.verdict .rule { color: var(--soft); font-size: 13px }
.contrast span { display: inline-block; margin-right: 20px }
.contrast b { font-size: 26px }
mark { padding: 1px 7px; border-radius: 9px; color: var(--hue); font-size: 12px; font-weight: 600;
  white-space: nowrap; background: color-mix(in srgb, var(--hue) 13%, transparent) }

figure { margin: 14px 0 0 }
.chart { height: 200px; padding: 16px 20px 26px 52px }
.many .chart { height: 100px }
svg { display: block; width: 100%; height: 100%; overflow: visible }
svg text { fill: var(--soft); font-size: 12px }
svg line { stroke: var(--rule) }
.line { fill: none; stroke: var(--hue); stroke-width: 1.5; vector-effect: non-scaling-stroke }
.accent .line { stroke-width: 3 }
.area { fill: var(--hue); opacity: .14 }
.legend b { margin-right: 16px; white-space: nowrap }
.legend b::before { content: ""; display: inline-block; width: 16px; margin: 0 6px 4px 0;
  border-top: 3px solid }

table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 8px 0 8px 16px; text-align: right; vertical-align: top;
  border-bottom: 1px solid var(--rule) }
thead th { color: var(--soft); font-size: 13px; font-weight: 400; line-height: 1.25;
  vertical-align: bottom; white-space: nowrap }
tr > :first-child { padding-left: 0; text-align: left }
th p { margin: 0; font-size: 13px; font-weight: 400; line-height: 1.4 }
td[class] { color: var(--hue); font-weight: 700 }
dl { display: grid; grid-template-columns: auto 1fr; gap: 2px 12px; margin: 14px 0 0;
  font-size: 13px }
dd { margin: 0; color: var(--soft) }

/* Too narrow for nine columns: each row becomes a block of labelled figures. */
@media (max-width: 900px) {
  body { padding: 16px 12px }
  section { margin-top: 12px; padding: 14px }
  thead { display: none }
  tbody tr { display: grid; grid-template-columns: repeat(4, 1fr); gap: 6px 8px; padding: 12px 0;
    border-bottom: 1px solid var(--rule) }
  th, td { padding: 0; border: 0; text-align: left }
  th { grid-column: 1 / -1 }
  td::after { content: attr(data-heading); display: block; color: var(--soft); font-size: 12px;
    font-weight: 400; line-height: 1.25 }
}
)";

}  // namespace leasehold::drill
