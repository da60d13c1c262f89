#pragma once

#include <string>
#include <vector>

#include "drill/outcome.h"

namespace leasehold::drill {

struct Curve {
  const Measurement* measurement;
  std::string_view css_class;
};

// An inline SVG of the source's load over time. All charts of one outcome have the same axes. The
// curves stretch to whatever box CSS gives it; the labels keep their size, and lie outside that
// box.
[[nodiscard]] std::string load_chart(const Outcome& outcome, const std::vector<Curve>& curves);

}  // namespace leasehold::drill
