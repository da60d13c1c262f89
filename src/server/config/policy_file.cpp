#include "server/config/policy_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/key_spelling.h"
#include "base/parse.h"
#include "base/toml_file.h"
#include "server/config/flag_values.h"

namespace leasehold::server {
namespace {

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
  reject_at(
      key.source(),
      fmt::format("unknown setting '{}': expected {}[prefix.\"user:\"] or [pattern.\":*:user:\"]",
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

struct Rule {
  bool is_pattern = false;
  PolicyChanges changes;
};
using Rules = std::map<std::string, Rule>;

struct RuleKind {
  std::string_view name;
  std::string_view example;
  std::string_view plural;
  std::size_t most = 0;
  bool is_pattern = false;
};
constexpr std::array<RuleKind, 2> kRuleKinds{
    {{"prefix", "user:", "prefixes", kMostPrefixRules, false},
     {"pattern", ":*:user:", "patterns", kMostPatternRules, true}}};

const toml::table& rule_table(const RuleKind& kind, const toml::key& key, const toml::node& value) {
  if (value.is_table()) return *value.as_table();
  reject_at(key.source(),
            fmt::format("write a {0} as a heading such as [{0}.\"{1}\"]", kind.name, kind.example));
}

void check_rule_text(const RuleKind& kind, const toml::key& text) {
  if (text.empty() || text.length() > kMaxMemcachedKeyBytes) {
    reject_at(text.source(),
              fmt::format("a {} has 1 to 250 bytes; settings for all keys go on top", kind.name));
  }
  if (!kind.is_pattern && text.str().ends_with('*')) {
    reject_at(text.source(), "a prefix is plain text, not a pattern: leave out the '*'");
  }
  if (text.str().find_first_not_of('*') == std::string_view::npos) {
    reject_at(text.source(), "this pattern matches everything; settings for all keys go on top");
  }
}

void read_rules(const RuleKind& kind, const toml::table& tables, Rules& rules) {
  for (const auto& [text, table] : tables) {
    check_rule_text(kind, text);
    Rule& rule = rules.try_emplace(std::string{text.str()}, Rule{kind.is_pattern}).first->second;
    if (rule.is_pattern != kind.is_pattern) {
      reject_at(text.source(), "the same text is both a prefix and a pattern: keep one");
    }
    const auto of_kind = std::ranges::count_if(
        rules, [&](const auto& other) { return other.second.is_pattern == kind.is_pattern; });
    if (std::cmp_greater(of_kind, kind.most)) {
      reject_at(text.source(), fmt::format("more than {} {}", kind.most, kind.plural));
    }
    for (const auto& [key, value] : rule_table(kind, text, table)) {
      read_setting(key, value, rule.changes);
    }
  }
}

// Each rule takes what it leaves out from the one that would have its keys otherwise.
std::vector<PrefixPolicy> with_inherited_settings(const Rules& written, const Policy& defaults) {
  std::vector<PrefixPolicy> rules;
  for (const auto& [text, rule] : written) rules.push_back({text, {}, rule.is_pattern});
  const Policies ordered{defaults, std::move(rules)};
  rules = ordered.rules();
  for (std::size_t rule = rules.size() - 1; rule-- > 0;) {
    const Policy& inherited = rules[ordered.enclosing(rule)].policy;
    rules[rule].policy = changed(inherited, written.at(rules[rule].prefix).changes);
  }
  return rules;
}

}  // namespace

Policies load_policies(const std::string& path, const PolicyChanges& flags) {
  if (path.empty()) return Policies{changed({}, flags)};
  PolicyChanges top;
  Rules rules;
  for (const toml::table file = read_toml_file(path, reject_at); const auto& [key, value] : file) {
    const auto* const kind =
        std::ranges::find_if(kRuleKinds, [name = key.str()](const RuleKind& candidate) {
          return equal_ignoring_case(name, candidate.name);
        });
    if (kind != kRuleKinds.end()) {
      read_rules(*kind, rule_table(*kind, key, value), rules);
    } else {
      read_setting(key, value, top);
    }
  }
  const Policy defaults = changed(changed({}, top), flags);
  return Policies{defaults, with_inherited_settings(rules, defaults)};
}

}  // namespace leasehold::server
