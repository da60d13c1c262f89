#include "model/policy.h"

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "base/parse.h"

namespace leasehold {
namespace {

constexpr std::array<std::string_view, 5> kGuardModeNames{"off", "observe", "exclusive", "pooled",
                                                          "pooled-strict"};

enum class Match : std::uint8_t { yes, no, text_too_short };

std::string_view first_character(std::string_view utf8) {
  std::size_t bytes = 1;
  while (bytes < utf8.size() && (utf8[bytes] & 0xc0) == 0x80) ++bytes;
  return utf8.substr(0, bytes);
}

// A `*` never takes the character that follows it, so there is nothing to try twice.
Match take_beginning(std::string_view rest, bool is_pattern, std::string_view& text) {
  while (!rest.empty()) {
    if (is_pattern && rest.front() == '*') {
      rest.remove_prefix(1);
      if (rest.empty() || rest.front() == '*') continue;
      text.remove_prefix(std::min(text.find(first_character(rest)), text.size()));
    }
    if (text.empty()) return Match::text_too_short;
    if (text.front() != rest.front()) return Match::no;
    text.remove_prefix(1);
    rest.remove_prefix(1);
  }
  return Match::yes;
}

}  // namespace

std::string_view to_string(GuardMode mode) {
  return kGuardModeNames.at(static_cast<std::size_t>(mode));
}

std::optional<GuardMode> parse_guard_mode(std::string_view text) {
  for (std::size_t index = 0; index < kGuardModeNames.size(); ++index) {
    if (equal_ignoring_case(text, kGuardModeNames.at(index))) return static_cast<GuardMode>(index);
  }
  return std::nullopt;
}

bool PrefixPolicy::matches(std::string_view key) const {
  return take_beginning(prefix, is_pattern, key) == Match::yes;
}

bool PrefixPolicy::may_match_under(std::string_view beginning) const {
  return take_beginning(prefix, is_pattern, beginning) != Match::no;
}

std::size_t PrefixPolicy::literal_bytes() const {
  return is_pattern ? leasehold::literal_bytes(prefix) : prefix.size();
}

std::optional<std::string_view> text_after(std::string_view beginning, bool is_pattern,
                                           std::string_view text) {
  if (take_beginning(beginning, is_pattern, text) != Match::yes) return std::nullopt;
  return text;
}

std::size_t literal_bytes(std::string_view pattern) {
  return pattern.size() - std::ranges::count(pattern, '*');
}

std::size_t Policies::enclosing(std::size_t rule) const {
  std::string typical_key = rules_[rule].prefix;
  if (rules_[rule].is_pattern) std::ranges::replace(typical_key, '*', '\0');
  std::size_t outer = rule + 1;
  while (!rules_[outer].matches(typical_key)) ++outer;
  return outer;
}

Policies::Policies(const Policy& defaults, std::vector<PrefixPolicy> prefixes)
    : rules_(std::move(prefixes)) {
  std::ranges::stable_sort(rules_, std::greater{}, [](const PrefixPolicy& rule) {
    return std::pair{rule.literal_bytes(), !rule.is_pattern};
  });
  if (rules_.empty() || !rules_.back().prefix.empty()) rules_.push_back({"", defaults});
  std::vector<std::size_t> sorted;
  for (std::size_t number = 0; const PrefixPolicy& rule : rules_) {
    shortest_stale_for_ = std::min(shortest_stale_for_, rule.policy.stale_for);
    any_repeats_invalidations_ |= rule.policy.repeats_invalidations();
    (rule.is_pattern ? patterns_ : sorted).push_back(number++);
  }
  std::ranges::stable_sort(sorted, {},
                           [&](std::size_t rule) { return std::string_view{rules_[rule].prefix}; });
  nodes_.emplace_back();
  build(0, sorted, sorted.front());
}

void Policies::build(std::size_t node, std::span<const std::size_t> sorted_rules,
                     std::size_t outer_rule) {
  const std::string& first = rules_[sorted_rules.front()].prefix;
  const auto depth = static_cast<std::size_t>(
      std::ranges::mismatch(first, rules_[sorted_rules.back()].prefix).in1 - first.begin());
  Node built{.depth = depth,
             .sample = sorted_rules.front(),
             .rule = first.size() == depth ? sorted_rules.front() : outer_rule,
             .first_child = nodes_.size()};
  std::vector<std::vector<std::size_t>> branches;
  for (const std::size_t rule : sorted_rules) {
    const std::string& prefix = rules_[rule].prefix;
    if (prefix.size() == depth) continue;
    if (!built.next_bytes.ends_with(prefix[depth])) {
      built.next_bytes += prefix[depth];
      branches.emplace_back();
    }
    branches.back().push_back(rule);
  }
  nodes_.resize(nodes_.size() + branches.size());
  for (std::size_t branch = 0; branch < branches.size(); ++branch) {
    build(built.first_child + branch, branches[branch], built.rule);
  }
  nodes_[node] = std::move(built);
}

const PrefixPolicy& Policies::search(std::string_view key) const {
  const Node* node = &nodes_.front();
  while (key.size() > node->depth) {
    const std::size_t branch = node->next_bytes.find(key[node->depth]);
    if (branch == std::string::npos) break;
    const Node& child = nodes_[node->first_child + branch];
    const std::string_view common{rules_[child.sample].prefix.data(), child.depth};
    if (child.depth > node->depth + 1 && !key.starts_with(common)) break;
    node = &child;
  }
  for (const std::size_t pattern : patterns_) {
    if (pattern > node->rule) break;
    if (rules_[pattern].matches(key)) return rules_[pattern];
  }
  return rules_[node->rule];
}

}  // namespace leasehold
