#include "advice/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "advice/key_use.h"

namespace leasehold::advice {
namespace {

bool have_same_rules(const Policies& one, const Policies& other) {
  return std::ranges::equal(one.rules(), other.rules(), [](const auto& left, const auto& right) {
    return left.prefix == right.prefix && left.is_pattern == right.is_pattern &&
           left.policy == right.policy;
  });
}

std::string narrowest_around(std::string_view stem, const std::set<std::string>& names) {
  std::string narrowest;
  for (const std::string& name : names) {
    if (text_after(name, true, stem) && name.size() > narrowest.size()) narrowest = name;
  }
  return narrowest;
}

}  // namespace

Evidence merged(const std::vector<Evidence>& servers) {
  const Evidence& first = servers.front();
  Evidence all{.policies = first.policies, .has_policy_file = true};
  for (const Evidence& server : servers) {
    const std::string& address = server.servers.front();
    all.servers.push_back(address);
    all.has_policy_file &= server.has_policy_file;
    all.hits += server.hits;
    all.misses += server.misses;
    all.refused_scripts += server.refused_scripts;
    for (const auto& [name, traffic] : server.traffic.kinds) all.traffic.kinds[name] += traffic;
    all.traffic.overrun |= server.traffic.overrun;
    all.traffic.leftovers.insert(all.traffic.leftovers.end(), server.traffic.leftovers.begin(),
                                 server.traffic.leftovers.end());
    for (const auto& [name, protection] : server.groups) all.groups[name] += protection;
    for (Notice notice : server.notices) {
      if (servers.size() > 1) notice.title += " on " + address;
      all.notices.push_back(std::move(notice));
    }
    if (!have_same_rules(server.policies, first.policies)) {
      all.notices.push_back(
          {fmt::format("The policy of {} is not that of {}", address, all.servers.front()),
           "This advice builds on the latter, and leaves out any rule that only the former has.",
           "Compare them with “leasehold stats policy”."});
    }
  }
  return all;
}

std::set<std::string> hide_keys(Evidence& evidence) {
  const auto are_many = [](std::uint64_t key_bits) {
    return std::popcount(key_bits) >= kFewestKeysToName;
  };
  auto& kinds = evidence.traffic.kinds;
  std::map<std::string, std::uint64_t> keys_of_stem;
  for (const auto& [name, traffic] : kinds) keys_of_stem[name.stem] |= traffic.key_bits;
  std::set<std::string> shown;
  for (const PrefixPolicy& rule : evidence.policies.rules()) shown.insert(rule.prefix);
  for (const auto& [stem, key_bits] : keys_of_stem) {
    if (are_many(key_bits)) shown.insert(stem);
  }
  const auto shown_name = [&](const KindName& name) -> KindName {
    if (!shown.contains(name.stem)) return {narrowest_around(name.stem, shown), ""};
    const auto kind = kinds.find(name);
    const bool shared =
        kind != kinds.end() && name.ending.starts_with('*') && are_many(kind->second.key_bits);
    return {name.stem, shared ? name.ending : ""};
  };
  for (Leftover& leftover : evidence.traffic.leftovers) leftover = {shown_name(leftover.kind)};
  std::map<KindName, Traffic> renamed;
  for (const auto& [name, traffic] : kinds) {
    const KindName shown_as = shown_name(name);
    Traffic& total = renamed[shown_as] += traffic;
    if (shown_as != name && use_of(name.stem + name.ending, traffic).is_fragile()) {
      ++total.hidden_state;
    }
  }
  kinds = std::move(renamed);

  for (const auto& [name, protection] : std::exchange(evidence.groups, {})) {
    evidence.groups[shown.contains(name) ? name : ""] += protection;
  }
  return shown;
}

}  // namespace leasehold::advice
