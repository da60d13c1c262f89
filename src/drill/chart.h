#pragma once

#include <string>
#include <vector>

#include "drill/outcome.h"

namespace leasehold::drill {

struct Curve {
  const Measurement* measurement;
  std::string_view css_class;
};

// What the axes must hold: the chart's own curves, or those of every strategy that ran.
enum class Scale { own, shared };

// An inline SVG of the source's load over time. The curves stretch to the box that CSS gives it.
// The labels keep their size, and lie outside that box.
[[nodiscard]] std::string load_chart(const Outcome& outcome, const std::vector<Curve>& curves,
                                     Scale scale);

}  // namespace leasehold::drill
