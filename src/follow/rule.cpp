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

RuleSet all_of(std::span<const Rule> rules) {
  RuleSet all;
  while (all.size() < rules.size()) all.insert(all.size());
  return all;
}

std::string prefix_list(std::span<const Rule> rules, const RuleSet& chosen) {
  std::set<std::string> prefixes;
  for (const std::size_t rule : chosen) prefixes.insert(rules[rule].key.prefix());
  std::string list;
  for (const std::string& prefix : prefixes) list += (list.empty() ? "" : " and ") + prefix;
  return list;
}

}  // namespace leasehold::follow
