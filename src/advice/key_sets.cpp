#include "advice/key_sets.h"

#include <algorithm>
#include <map>

namespace leasehold::advice {
namespace {

// More endings than this are data, such as people's names.
constexpr std::size_t kMostEndings = 4;

struct StemFacts {
  bool has_plain_keys = false;  // With no ending, or with one that found no room.
  bool plain_keys_are_fragile = false;
  std::size_t endings = 0;
  std::size_t fragile_endings = 0;
  bool is_namespace = false;
};

bool is_fragile(const KindName& name, const Traffic& traffic) {
  return use_of(name.stem + name.ending, traffic).is_fragile();
}

std::map<std::string, StemFacts> stems_of(const TrafficReport& report) {
  constexpr std::ptrdiff_t kFewestInNamespace = 3;
  std::map<std::string, StemFacts> stems;
  for (const auto& [name, traffic] : report.kinds) {
    StemFacts& stem = stems[name.stem];
    if (name.ending.empty()) {
      stem.has_plain_keys = true;
      stem.plain_keys_are_fragile = is_fragile(name, traffic);
      continue;
    }
    ++stem.endings;
    if (is_fragile(name, traffic)) ++stem.fragile_endings;
  }
  for (auto& [name, stem] : stems) {
    const auto inside = std::ranges::count_if(stems, [&outer = name](const auto& other) {
      return other.first != outer && text_after(outer, true, other.first).has_value();
    });
    const bool has_no_word = name.find_first_not_of("0123456789:*") == std::string::npos;
    stem.is_namespace = has_no_word || inside >= (stem.has_plain_keys ? kFewestInNamespace : 1);
  }
  return stems;
}

// `user:*:visits` does, and so does `user:lock` beside `user:7`. `user:alice` does not.
bool stands_apart(const KindName& name, const Traffic& traffic, const StemFacts& stem) {
  if (stem.is_namespace) return true;
  const bool follows_number = name.ending.starts_with('*');
  const bool fragile = is_fragile(name, traffic);
  if (fragile && stem.plain_keys_are_fragile && !follows_number) return false;
  if (fragile && stem.fragile_endings <= kMostEndings) {
    return follows_number || stem.has_plain_keys || stem.fragile_endings < stem.endings;
  }
  const bool written_once = traffic.creations > 0 && traffic.reloads == 0;  // As tokens are.
  return follows_number && (written_once || !stem.has_plain_keys) && stem.endings <= kMostEndings;
}

}  // namespace

std::vector<KeySet> key_sets(const TrafficReport& report, const Policies& policies) {
  const std::map<std::string, StemFacts> stems = stems_of(report);
  std::map<std::string, KeySet> by_name;
  std::map<KindName, KeySet*> set_of_kind;
  for (const auto& [name, traffic] : report.kinds) {
    const StemFacts& stem = stems.at(name.stem);
    const bool apart = !name.ending.empty() && stands_apart(name, traffic, stem);
    const std::string text = apart ? name.stem + name.ending : name.stem;
    KeySet& set = *(set_of_kind[name] = &by_name[text]);
    set.name = text;
    set.too_wide |= !apart && stem.is_namespace;
    set.traffic += traffic;
  }
  for (const Leftover& leftover : report.leftovers) {
    for (const KindName& name : {leftover.kind, {leftover.kind.stem, ""}, {}}) {
      if (!set_of_kind.contains(name)) continue;
      set_of_kind.at(name)->leftovers.push_back(leftover);
      break;
    }
  }
  std::vector<KeySet> sets;
  for (auto& [name, set] : by_name) {
    set.use = use_of(name, set.traffic);
    const PrefixPolicy& rule = policies.match(name);
    if (!name.empty() && rule.prefix == name && enforces(rule.policy.guard)) set.too_wide = false;
    sets.push_back(std::move(set));
  }
  return sets;
}

}  // namespace leasehold::advice
