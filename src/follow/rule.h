#pragma once

#include <string>
#include <string_view>

#include "source/key_template.h"

namespace leasehold::follow {

// A change to a row of `table` outdates the key that its columns render.
struct Rule {
  std::string table;  // As SQL spells it.
  source::KeyTemplate key;

  // From `TABLE=TEMPLATE`. Throws std::invalid_argument.
  [[nodiscard]] static Rule parse(std::string_view text);

  [[nodiscard]] std::string text() const { return table + "=" + key.text(); }
};

}  // namespace leasehold::follow
