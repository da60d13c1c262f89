#pragma once

#include <cstddef>
#include <set>
#include <span>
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

using RuleSet = std::set<std::size_t>;  // Indexes into a list of rules.

[[nodiscard]] RuleSet all_of(std::span<const Rule> rules);

// As in `order: and user:`, for a message.
[[nodiscard]] std::string prefix_list(std::span<const Rule> rules, const RuleSet& chosen);

}  // namespace leasehold::follow
