#pragma once

#include <string>

#include "drill/outcome.h"

namespace leasehold::drill {

// The table and what follows it. The stories were told as they happened.
[[nodiscard]] std::string render_text(const Outcome& outcome);

[[nodiscard]] std::string render_json(const Outcome& outcome);

// One page that needs no other file and no script.
[[nodiscard]] std::string render_html(const Outcome& outcome);

}  // namespace leasehold::drill
