#include "server/config/policy_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "base/key_spelling.h"
#include "base/parse.h"
#include "base/toml_file.h"
#include "server/config/flag_values.h"

namespace leasehold::server {
namespace {

constexpr std::size_t kMaxPolicyPrefixes = 1000;

[[noreturn]] void reject_at(const toml::source_region& place, std::string_view cause) {
  throw std::runtime_error(fmt::format("{}:{}: {}", *place.path, place.begin.line, cause));
}

const PolicySetting& setting_named(const toml::key& key) {
  std::string name{key.str()};
  std::ranges::replace(name, '_', '-');
  std::string known;
  for (const PolicySetting& setting : kPolicySettings) {
    if (equal_ignoring_case(name, setting.name)) return setting;
    known += fmt::format("{}, ", setting.name);
  }
  reject_at(key.source(), fmt::format("unknown setting '{}': expected {}or [prefix.\"user:\"]",
                                      key.str(), known));
}

void read_setting(const toml::key& key, const toml::node& value, PolicyChanges& changes) {
  const PolicySetting& setting = setting_named(key);
  if (std::ranges::count(changes, &setting, &PolicyChanges::value_type::first) > 0) {
    reject_at(key.source(), fmt::format("{} is set twice", setting.name));
  }
  if (!value.is_string() && value.value_exact<std::int64_t>() != 0) {
    reject_at(key.source(), fmt::format("{0}: expected text in quotes, as in {0} = \"{1}\"",
                                        setting.name, setting.get({})));
  }
  try {
    add_change(changes, setting, trim_blanks(value.value_or(std::string_view{"0"})));
  } catch (const std::invalid_argument& error) {
    reject_at(key.source(), fmt::format("{}: {}", setting.name, error.what()));
  }
}

const toml::table& prefix_table(const toml::key& key, const toml::node& value) {
  if (value.is_table()) return *value.as_table();
  reject_at(key.source(), "write a prefix as a heading such as [prefix.\"user:\"]");
}

void read_prefixes(const toml::table& tables, std::map<std::string, PolicyChanges>& prefixes) {
  for (const auto& [prefix, table] : tables) {
    if (prefix.empty() || prefix.length() > kMaxMemcachedKeyBytes) {
      reject_at(prefix.source(), "a prefix has 1 to 250 bytes; settings for all keys go on top");
    }
    if (prefix.str().ends_with('*')) {
      reject_at(prefix.source(), "a prefix is plain text, not a pattern: leave out the '*'");
    }
    PolicyChanges& changes = prefixes[std::string{prefix.str()}];
    if (prefixes.size() > kMaxPolicyPrefixes) {
      reject_at(prefix.source(), fmt::format("more than {} prefixes", kMaxPolicyPrefixes));
    }
    for (const auto& [key, value] : prefix_table(prefix, table)) read_setting(key, value, changes);
  }
}

}  // namespace

Policies load_policies(const std::string& path, const PolicyChanges& flags) {
  if (path.empty()) return Policies{changed({}, flags)};
  PolicyChanges top;
  std::map<std::string, PolicyChanges> prefixes;
  for (const toml::table file = read_toml_file(path, reject_at); const auto& [key, value] : file) {
    if (equal_ignoring_case(key.str(), "prefix")) {
      read_prefixes(prefix_table(key, value), prefixes);
    } else {
      read_setting(key, value, top);
    }
  }

  const Policy defaults = changed(changed({}, top), flags);
  std::vector<PrefixPolicy> rules;
  // In sorted order, the last rule that encloses a prefix is the longest.
  for (const auto& [prefix, changes] : prefixes) {
    Policy inherited = defaults;
    for (const PrefixPolicy& rule : rules) {
      if (prefix.starts_with(rule.prefix)) inherited = rule.policy;
    }
    rules.push_back({prefix, changed(inherited, changes)});
  }
  return Policies{defaults, std::move(rules)};
}

}  // namespace leasehold::server
