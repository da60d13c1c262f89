#include "follow/rule.h"

#include <stdexcept>

#include "leasehold/client.h"

namespace leasehold::follow {

Rule Rule::parse(std::string_view text) {
  const auto [table, key] = source::split_definition(text);
  if (table.empty() || !key) {
    throw std::invalid_argument("'" + std::string(text) +
                                "' is not TABLE=TEMPLATE, as in 'users=user:{id}'");
  }
  Rule rule{std::string(table), source::KeyTemplate(*key)};
  if (!client::is_valid_key(rule.key.prefix())) {
    throw std::invalid_argument("the key template '" + rule.key.text() +
                                "' must begin with fixed text, to be invalidated as a prefix");
  }
  return rule;
}

}  // namespace leasehold::follow
