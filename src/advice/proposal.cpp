#include "advice/proposal.h"

#include <fmt/core.h>

#include <algorithm>

#include "advice/wording.h"
#include "base/parse.h"

namespace leasehold::advice {
namespace {

// memjs gives up after half a second, and takes the server for dead.
constexpr Duration kWaitSafeForAnyClient{400};
constexpr Duration kDjangoRepeat{500};

// As `:1:user:` and `shop:*:user:` do.
bool has_django_version(std::string_view name) {
  const auto rest = text_after("*:", true, name);
  const std::size_t end = rest ? rest->find_first_not_of("0123456789*") : 0;
  return end != 0 && end != std::string_view::npos && (*rest)[end] == ':';
}

// A new pattern such as `tenant:*:order:` would overrule what `tenant:1:` says of its keys.
const PrefixPolicy* overruled_by(const std::string& name, const Policies& policies) {
  const std::size_t star = name.find('*');
  if (star == 0 || star == std::string::npos || policies.match(name).prefix == name) return nullptr;
  const PrefixPolicy added{name, {}, true};
  const auto rule = std::ranges::find_if(policies.rules(), [&](const PrefixPolicy& other) {
    return other.prefix.starts_with(name.substr(0, star)) && !other.matches(name) &&
           other.literal_bytes() <= added.literal_bytes() && added.may_match_under(other.prefix);
  });
  return rule == policies.rules().end() ? nullptr : &*rule;
}

// Why no rule can be written for the keys. Empty if one can.
std::string obstacle_to_rule(const KeySet& set, const Policies& policies) {
  constexpr std::size_t kLongestRule = 250;
  if (set.too_wide) {
    return "A rule by this name would take in other keys, so give these a prefix of their own.";
  }
  if (!is_readable(set.name) || set.name.size() > kLongestRule) {
    return "A policy file cannot hold this name.";
  }
  const PrefixPolicy* const overruled = overruled_by(set.name, policies);
  return overruled == nullptr ? ""
                              : fmt::format("A rule for them would overrule your rule for {}.",
                                            keys_called(overruled->prefix));
}

GuardMode mode_for(Fills fills) {
  if (fills == Fills::traced) return GuardMode::exclusive;
  return fills == Fills::pooled ? GuardMode::pooled_strict : GuardMode::pooled;
}

std::string reason_for_mode(const KeySet& set) {
  switch (set.use.fills) {
    case Fills::traced:
      return fmt::format("Each fill follows its own miss. Seen: {}, {}.",
                         counted(set.traffic.overtaken, "stale set", "stale sets"),
                         counted(set.traffic.herd_queries, "repeated query", "repeated queries"));
    case Fills::pooled:
      return "Fills come through a pool or a shared socket.";
    case Fills::foreign:
      break;
  }
  return "Fills come from other addresses than their misses.";
}

std::string cost_of(const Policy& policy, const Policy& in_force, const Traffic& traffic) {
  const std::string of_all = counted(traffic.fills, "fill", "fills");
  if (policy.guard == GuardMode::exclusive) {
    return fmt::format("It would have dropped {} of {}.", number(traffic.overtaken), of_all);
  }
  if (policy.guard == GuardMode::pooled) {
    return fmt::format("It would have shortened {} of {}.", number(traffic.suspect), of_all);
  }
  const std::uint64_t dropped =
      policy.guard_hold > in_force.guard_hold ? traffic.raced : traffic.raced_in_hold;
  return fmt::format("It would have dropped about {} of {}, and shortened {} more.",
                     number(dropped), of_all,
                     number(traffic.suspect - std::min(traffic.suspect, dropped)));
}

void fit_wait_to_loads(const LoadTimes& loads, Proposal& proposal) {
  Duration& wait = proposal.policy.guard_wait;
  const Duration usual = loads.within(0.9);
  if (usual <= wait || wait == Duration::zero()) return;
  const std::string measured =
      fmt::format("Nine loads in ten take up to {}.", duration_text(usual));
  const Duration enough = loads.safely_above(0.9);
  if (usual <= kWaitSafeForAnyClient) {
    wait = std::min(enough, kWaitSafeForAnyClient);
    proposal.reasons["guard-wait"] = measured;
  } else if (wait > kWaitSafeForAnyClient) {  // So the clients are known to be patient.
    wait = enough;
    proposal.reasons["guard-wait"] = measured + " Clients' time-outs must be longer than this.";
  } else {
    proposal.options.push_back(
        fmt::format("{} If your clients' time-outs are longer, set guard-wait = \"{}\".", measured,
                    duration_text(enough)));
  }
}

void fit_pooled_mode_to_loads(const LoadTimes& loads, Proposal& proposal) {
  constexpr double kNearlyAll = 0.95;
  Policy& policy = proposal.policy;
  const Duration slow = loads.within(kNearlyAll);
  const std::string measured = fmt::format("19 loads in 20 take up to {}.", duration_text(slow));
  if (policy.guard == GuardMode::pooled_strict && slow > policy.guard_hold) {
    policy.guard_hold = loads.safely_above(kNearlyAll);
    proposal.reasons["guard-hold"] = measured;
  }
  if (slow > policy.lease_lifetime) {
    policy.lease_lifetime = loads.safely_above(kNearlyAll);
    proposal.reasons["lease-lifetime"] = measured;
  }
}

// A repeat would take a lock that is read before it is added.
void cover_deletes_before_commits(const Traffic& traffic, Proposal& proposal) {
  const std::string reason = "Django's post_save deletes before the commit, which no server sees.";
  if (may_be_locks(traffic)) {
    proposal.options.push_back(
        fmt::format("{} If these keys are no locks, set delete-again-after = \"{}\".", reason,
                    duration_text(kDjangoRepeat)));
    return;
  }
  proposal.policy.delete_again_after = kDjangoRepeat;
  proposal.reasons["delete-again-after"] = reason;
}

bool needs_other_mode(const KeySet& set, GuardMode mode) {
  const Fills fills = set.use.fills;
  if (mode == GuardMode::observe) return fills != Fills::traced || has_had_a_bug(set.traffic);
  if (mode == GuardMode::exclusive) return fills != Fills::traced;
  return mode == GuardMode::pooled_strict && fills == Fills::foreign;
}

void begin_observing(Proposal& proposal) {
  proposal.policy.guard = GuardMode::observe;
  proposal.reasons["guard"] = "They look like copies of a database. Observing changes nothing.";
  if (!proposal.policy.repeats_invalidations()) return;
  proposal.policy.delete_again_after = {};
  proposal.reasons["delete-again-after"] = "It does not apply while the guard is off.";
}

void propose_for_copies(const KeySet& set, const Policy& in_force, Proposal& proposal) {
  Policy& policy = proposal.policy;
  if (policy.guard == GuardMode::off) {
    if (has_had_a_bug(set.traffic)) begin_observing(proposal);
    return;
  }
  if (needs_other_mode(set, policy.guard)) {
    // One-time codes look just like rows that have not raced yet, and a pooled mode loses them.
    if (!has_had_a_bug(set.traffic)) {
      proposal.options.push_back(fmt::format(
          "None has raced a delete yet. If they copy a database, set guard = \"{}\", and otherwise "
          "\"off\".",
          to_string(mode_for(set.use.fills))));
      return;
    }
    policy.guard = mode_for(set.use.fills);
    proposal.reasons["guard"] = reason_for_mode(set);
    if (policy.guard == GuardMode::exclusive && has_django_version(set.name) &&
        !policy.repeats_invalidations()) {
      cover_deletes_before_commits(set.traffic, proposal);
    }
  }
  if (!enforces(policy.guard)) return;
  if (set.traffic.herd_queries >= kFewestHerdQueries)
    fit_wait_to_loads(set.traffic.loads, proposal);
  if (is_pooled(policy.guard)) fit_pooled_mode_to_loads(set.traffic.loads, proposal);
  if (in_force.guard == GuardMode::observe) proposal.cost = cost_of(policy, in_force, set.traffic);
}

void propose_for_fragile_keys(const KeySet& set, Proposal& proposal) {
  Policy& policy = proposal.policy;
  if (policy.guard == GuardMode::off) return;
  if (set.use.may_hold_copies) {
    if (enforces(policy.guard) || !has_had_a_bug(set.traffic)) return;
    proposal.options.push_back(fmt::format(
        "They {}, so they are left unguarded. If all of them copy a database, set guard = \"{}\". "
        "If only some do, give those a prefix of their own.",
        set.use.sign, to_string(mode_for(set.use.fills))));
    return;
  }
  // Rows that a writer keeps up to date are written in place too, but are also loaded again.
  if (set.use.role == Role::state && set.traffic.reloads > 0) return;
  proposal.is_needed = enforces(policy.guard) || policy.repeats_invalidations();
  policy.guard = GuardMode::off;
  proposal.reasons["guard"] = fmt::format("They {}.", set.use.sign);
}

}  // namespace

bool has_had_a_bug(const Traffic& traffic) {
  return traffic.raced > 0 || traffic.overtaken > 0 || traffic.herd_queries >= kFewestHerdQueries;
}

Proposal propose(const KeySet& set, const Policies& in_force) {
  const Policy& policy = in_force.of(set.name);
  Proposal proposal{policy};
  if (set.use.role == Role::copy) {
    propose_for_copies(set, policy, proposal);
    proposal.is_needed = proposal.policy != policy;
  } else if (set.use.is_fragile()) {
    propose_for_fragile_keys(set, proposal);
  }
  if (proposal.policy == policy) return proposal;
  std::string obstacle = obstacle_to_rule(set, in_force);
  if (obstacle.empty()) return proposal;
  Proposal unchanged{policy};
  if (proposal.is_needed) {
    unchanged.options.push_back(
        fmt::format("“{}” would fit. {}", to_string(proposal.policy.guard), obstacle));
  }
  return unchanged;
}

}  // namespace leasehold::advice
