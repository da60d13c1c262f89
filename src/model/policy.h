#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/clock.h"

namespace leasehold {

enum class GuardMode : std::uint8_t { off, observe, exclusive, pooled, pooled_strict };

// Whether the mode expects a fill on another connection than its miss.
[[nodiscard]] constexpr bool is_pooled(GuardMode mode) {
  return mode == GuardMode::pooled || mode == GuardMode::pooled_strict;
}

// Whether the mode changes answers.
[[nodiscard]] constexpr bool enforces(GuardMode mode) {
  return mode == GuardMode::exclusive || is_pooled(mode);
}

[[nodiscard]] std::string_view to_string(GuardMode mode);
[[nodiscard]] std::optional<GuardMode> parse_guard_mode(std::string_view text);

// The settings of docs/configuration.md that may differ from key to key.
struct Policy {
  Duration lease_lifetime = std::chrono::seconds{5};
  Duration lease_pace{100};
  Duration lease_min_interval{0};
  Duration stale_for = std::chrono::seconds{10};
  Duration floor_for = std::chrono::seconds{60};
  GuardMode guard = GuardMode::observe;
  Duration guard_wait{100};
  Duration guard_ttl = std::chrono::seconds{1};
  Duration guard_hold{250};
  Duration delete_again_after{0};

  [[nodiscard]] bool repeats_invalidations() const {
    return delete_again_after > Duration::zero() && guard != GuardMode::off;
  }

  bool operator==(const Policy&) const = default;
};

// A rule, for the keys that begin in a certain way.
struct PrefixPolicy {
  std::string prefix;
  Policy policy;
  bool is_pattern = false;  // Then a `*` stands for all up to the next literal character.

  [[nodiscard]] bool matches(std::string_view key) const;
  // Whether it matches some key that begins with this text.
  [[nodiscard]] bool may_match_under(std::string_view beginning) const;
  [[nodiscard]] std::size_t literal_bytes() const;
};

// What is left of the text after its beginning, if that matches. See PrefixPolicy.
[[nodiscard]] std::optional<std::string_view> text_after(std::string_view beginning,
                                                         bool is_pattern, std::string_view text);
[[nodiscard]] std::size_t literal_bytes(std::string_view pattern);

// The policy of every key. Of the rules that match, the one with the most literal text wins; then a
// prefix beats a pattern; then the first given.
class Policies {
 public:
  Policies() : Policies(Policy{}) {}
  explicit Policies(const Policy& defaults, std::vector<PrefixPolicy> prefixes = {});

  [[nodiscard]] const PrefixPolicy& match(std::string_view key) const {
    return rules_.size() == 1 ? rules_.front() : search(key);
  }
  [[nodiscard]] const Policy& of(std::string_view key) const { return match(key).policy; }
  [[nodiscard]] const Policy& defaults() const { return rules_.back().policy; }

  // Those that win first; the last rule has the empty prefix and holds the defaults.
  [[nodiscard]] const std::vector<PrefixPolicy>& rules() const { return rules_; }

  // The place in rules() of the one that would have this rule's keys otherwise. Not of the last.
  [[nodiscard]] std::size_t enclosing(std::size_t rule) const;

  // Visits the rule of every key that begins with this text, and perhaps some that never win there.
  template <class Visit>
  void for_each_rule_under(std::string_view beginning, Visit visit) const {
    const PrefixPolicy* const own = &match(beginning);
    for (const PrefixPolicy* rule = rules_.data(); rule <= own; ++rule) {
      if (rule->may_match_under(beginning)) visit(*rule);
    }
  }

  [[nodiscard]] Duration shortest_stale_for() const { return shortest_stale_for_; }
  [[nodiscard]] bool any_repeats_invalidations() const { return any_repeats_invalidations_; }

 private:
  // A radix tree of the prefixes, so that a match costs the same however many there are.
  struct Node {
    std::size_t depth = 0;   // Its prefixes have this many bytes in common,
    std::size_t sample = 0;  // and this rule has one of them.
    std::size_t rule = 0;    // Of the keys that come no further.
    std::string next_bytes;
    std::size_t first_child = 0;  // The others follow it, as next_bytes orders them.
  };

  void build(std::size_t node, std::span<const std::size_t> sorted_rules, std::size_t outer_rule);
  [[nodiscard]] const PrefixPolicy& search(std::string_view key) const;

  std::vector<PrefixPolicy> rules_;
  std::vector<Node> nodes_;            // The root first.
  std::vector<std::size_t> patterns_;  // Those rules, in order.
  Duration shortest_stale_for_ = Duration::max();
  bool any_repeats_invalidations_ = false;
};

}  // namespace leasehold
