#pragma once

#include <string>
#include <vector>

#include "drill/outcome.h"

namespace leasehold::drill {

struct ChartSize {
  int width;
  int height;
};

// An inline SVG of the source's load over time under each of `shown`. All charts of one outcome
// have the same axes. Each curve's CSS class is its strategy's name.
[[nodiscard]] std::string load_chart(const Outcome& outcome,
                                     const std::vector<const Measurement*>& shown, ChartSize size);

}  // namespace leasehold::drill
