#pragma once

#include <string>

#include "drill/outcome.h"

namespace leasehold::drill {

// The table, its verdict and its warnings. The stories were told as they happened.
[[nodiscard]] std::string render_text(const Outcome& outcome);

// The warnings alone, a line each.
[[nodiscard]] std::string render_warnings(const Outcome& outcome);

[[nodiscard]] std::string render_json(const Outcome& outcome);

// One page that needs no other file and no script.
[[nodiscard]] std::string render_html(const Outcome& outcome);

}  // namespace leasehold::drill
