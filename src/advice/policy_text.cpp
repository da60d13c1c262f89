#include "advice/policy_text.h"

#include <fmt/core.h>

#include <algorithm>

#include "advice/wording.h"
#include "model/policy_setting.h"

namespace leasehold::advice {
namespace {

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char byte : text) {
    if (byte == '"' || byte == '\\') quoted += '\\';
    const bool control = static_cast<unsigned char>(byte) < ' ' || byte == '\x7f';
    quoted += control ? fmt::format("\\u{:04x}", static_cast<int>(byte)) : std::string{byte};
  }
  return quoted + '"';
}

const Proposal* proposal_for(const Plan& plan, const std::string& name) {
  const auto found = plan.proposals.find(name);
  return found == plan.proposals.end() ? nullptr : &found->second;
}

// The mode is written even where it is inherited, so that no later rule changes it by chance.
std::string setting_lines(const Policy& policy, const Policy& inherited, const Proposal* proposal) {
  std::string lines;
  for (const PolicySetting& setting : kPolicySettings) {
    const std::string value = setting.get(policy);
    if (setting.duration != nullptr && value == setting.get(inherited)) continue;
    const bool changes = proposal != nullptr && proposal->reasons.contains(setting.name);
    lines += fmt::format("{:<28} # {}\n", fmt::format("{} = \"{}\"", setting.name, value),
                         changes ? proposal->reasons.at(setting.name) : "As it is now.");
  }
  return lines;
}

std::string table_text(const Plan& plan, std::size_t place) {
  const std::vector<PrefixPolicy>& rules = plan.policies.rules();
  const PrefixPolicy& rule = rules[place];
  const Proposal* const proposal = proposal_for(plan, rule.prefix);
  std::string text =
      fmt::format("[{}.{}]\n", rule.is_pattern ? "pattern" : "prefix", toml_string(rule.prefix)) +
      setting_lines(rule.policy, rules[plan.policies.enclosing(place)].policy, proposal);
  if (proposal == nullptr) return text;
  for (const std::string& option : proposal->options) text += "# " + option + '\n';
  return text;
}

}  // namespace

std::string policy_file(const Plan& plan) {
  const std::vector<PrefixPolicy>& rules = plan.policies.rules();
  std::map<std::string, std::string> paragraphs;
  for (std::size_t place = 0; place + 1 < rules.size(); ++place) {
    paragraphs[rules[place].prefix] = table_text(plan, place);
  }
  for (const auto& [name, proposal] : plan.proposals) {
    if (proposal.options.empty() || paragraphs.contains(name)) continue;
    std::string& text = paragraphs[name] = "# No rule for " + keys_called(name) + ".\n";
    for (const std::string& option : proposal.options) text += "# " + option + '\n';
  }
  std::string file = setting_lines(plan.policies.defaults(), {}, nullptr);
  for (const auto& [name, text] : paragraphs) file += '\n' + text;
  return file;
}

std::string rule_table(const Plan& plan, std::string_view name) {
  const std::vector<PrefixPolicy>& rules = plan.policies.rules();
  const auto rule = std::ranges::find(rules, name, &PrefixPolicy::prefix);
  return name.empty() || rule == rules.end() ? "" : table_text(plan, rule - rules.begin());
}

std::string policy_flags(const Plan& plan, const std::vector<KeySet>& sets) {
  if (sets.empty()) return {};
  const Policy& wanted = plan.policies.of(sets.front().name);
  const bool all_alike = std::ranges::all_of(sets, [&](const KeySet& set) {
    return set.use.role == Role::copy && plan.policies.of(set.name) == wanted;
  });
  std::string flags;
  for (const PolicySetting& setting : kPolicySettings) {
    if (!all_alike || setting.get(wanted) == setting.get(plan.policies.defaults())) continue;
    flags += fmt::format("{}--{} {}", flags.empty() ? "" : " ", setting.name, setting.get(wanted));
  }
  return flags;
}

}  // namespace leasehold::advice
