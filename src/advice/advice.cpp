#include "advice/advice.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "advice/key_verdicts.h"
#include "advice/missed_prefixes.h"
#include "advice/policy_text.h"
#include "advice/wording.h"

namespace leasehold::advice {
namespace {

using enum Verdict::Kind;

// Whether `observe` would begin to repeat the rule's invalidations.
bool has_dormant_repeat(const PrefixPolicy& rule) {
  return rule.policy.guard == GuardMode::off && rule.policy.delete_again_after > Duration::zero();
}

Verdict guard_off_verdict(const Policies& policies) {
  Verdict verdict{
      .kind = unknown,
      .title = "The guard is off, so stale sets go unseen",
      .evidence = "Only keys with a mode of their own, and clients that take leases, are watched.",
      .advice = "Make “observe” the default mode. It changes no answer and no timing.",
      .setting = "--guard observe"};
  if (std::ranges::any_of(policies.rules(), has_dormant_repeat)) {
    verdict.advice =
        "Make “observe” the default mode. That also switches on delete-again-after, which removes "
        "values, so set it to 0s wherever you do not want that.";
  }
  if (has_dormant_repeat(policies.rules().back())) verdict.setting += " --delete-again-after 0s";
  return verdict;
}

void add_server_verdicts(const Evidence& evidence, std::vector<Verdict>& verdicts) {
  for (const Notice& notice : evidence.notices) {
    verdicts.push_back({warning, UINT64_MAX, readable(notice.title), readable(notice.evidence),
                        readable(notice.advice)});
  }
  std::set<std::string> groups;
  for (const auto& [name, protection] : evidence.groups) groups.insert(name);
  for (const MissedPrefix& missed : missed_prefixes(evidence.policies, groups)) {
    verdicts.push_back(
        {warning, 0, fmt::format("The rule for {} matches no key", keys_called(missed.rule)),
         fmt::format("A prefix must match from the first character, so it does not cover {}.",
                     keys_called(missed.group)),
         fmt::format("If it should, write it as the pattern {}.", keys_called(missed.pattern))});
  }
  if (evidence.policies.defaults().guard == GuardMode::off) {
    verdicts.push_back(guard_off_verdict(evidence.policies));
  }
}

// Only for groups whose values are not in doubt.
void add_protection(const Evidence& evidence, const std::set<std::string>& in_doubt,
                    std::vector<Verdict>& verdicts) {
  for (const auto& [name, protection] : evidence.groups) {
    const std::uint64_t done = protection.queries_spared + protection.fills_refused;
    const auto is_inside = [&group = name](const auto& set) { return set.starts_with(group); };
    if (done == 0 || std::ranges::any_of(in_doubt, is_inside)) continue;
    const bool guarded = enforces(evidence.policies.of(name).guard);
    verdicts.push_back(
        {protecting, done,
         fmt::format("{} protecting {}", guarded ? "The guard is" : "Leases are",
                     keys_called(name)),
         fmt::format("{} spared and {} refused.",
                     counted(protection.queries_spared, "query", "queries"),
                     counted(protection.fills_refused, "outdated fill", "outdated fills"))});
  }
}

Verdict quiet_verdict(const Evidence& evidence) {
  if (evidence.traffic.overrun) {
    return {unknown, 0, "Misses come too fast to be traced",
            "No herd or stale set has been seen, but most keys were forgotten before their fills "
            "were due.",
            "“leasehold probe” checks the values themselves."};
  }
  if (evidence.misses > 0) {
    return {clean, 0, "No herd and no stale set",
            "Neither has been seen in the last five minutes under the present policy."};
  }
  if (evidence.hits > 0) {
    return {clean, 0, "Every read is a hit",
            "Herds and stale sets both begin with a miss, and there has been none."};
  }
  return {unknown, 0, "Nothing to judge yet",
          "No key has been read. Send traffic here, and this will say whether you have herds or "
          "stale sets."};
}

std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 6;
  std::string list;
  for (std::size_t place = 0; place < std::min(names.size(), kMostNamed); ++place) {
    list += (place == 0 ? "" : ", ") + keys_called(names[place]);
  }
  if (names.size() > kMostNamed) list += fmt::format(" and {} more", names.size() - kMostNamed);
  return list;
}

std::vector<std::string> blind_spots(const Evidence& evidence, const std::vector<KeySet>& sets) {
  std::vector<std::string> off;
  for (const PrefixPolicy& rule : evidence.policies.rules()) {
    if (rule.policy.guard == GuardMode::off && !rule.prefix.empty()) off.push_back(rule.prefix);
  }
  std::vector<std::string> untraced;
  std::vector<std::string> in_place;
  for (const KeySet& set : sets) {
    if (set.use.role == Role::copy && set.use.fills != Fills::traced) untraced.push_back(set.name);
    if (set.use.role == Role::state && set.traffic.fills > 0 && set.traffic.overwrites > 0) {
      in_place.push_back(set.name);
    }
  }
  std::vector<std::string> spots;
  if (!untraced.empty()) {
    spots.push_back(fmt::format(
        "Which fills are stale on {}, where a fill cannot be traced to its miss. Under a pooled "
        "mode, one that is let in lives at most guard-ttl.",
        listed(untraced)));
  }
  if (!in_place.empty()) {
    spots.push_back(fmt::format(
        "A fill that overwrites a writer's newer value on {}, if a pool or a shared socket carries "
        "both. Writers that delete can be seen.",
        listed(in_place)));
  }
  if (evidence.traffic.overrun) {
    spots.emplace_back(
        "Some herds, and some stale sets behind a pool: misses have come too fast to trace them "
        "all.");
  }
  if (!off.empty())
    spots.push_back(fmt::format("Stale sets on {}: the guard is off.", listed(off)));
  if (evidence.refused_scripts > 0) {
    spots.push_back(fmt::format(
        "What clients did about {}. django-redis then counts with a read and a write, and loses "
        "counts.",
        counted(evidence.refused_scripts, "refused EVAL", "refused EVALs")));
  }
  spots.emplace_back(
      "A write that never deletes its key, a delete before the commit, and a load from a lagging "
      "replica. “leasehold probe” finds what those leave.");
  return spots;
}

}  // namespace

Advice advise(const Evidence& evidence) {
  constexpr std::array kRoleNames{"",         "copies", "counters", "locks",
                                  "sessions", "state",  "mailboxes"};
  const std::vector<KeySet> sets = key_sets(evidence.traffic, evidence.policies);
  const Plan advised = plan(sets, evidence.policies);
  Advice advice{.blind_spots = blind_spots(evidence, sets),
                .policy = policy_file(advised),
                .policy_changes = advised.is_needed()};
  advice.how_to_load =
      evidence.has_policy_file
          ? "Save it in place of your policy file, and send SIGHUP unless you use --watch-config."
          : "Save it as policy.toml, and restart with --config policy.toml. That empties the "
            "cache.";
  if (!evidence.has_policy_file) advice.flags = policy_flags(advised, sets);

  std::vector<Verdict>& verdicts = advice.verdicts;
  std::set<std::string> in_doubt;
  for (const KeySet& set : sets) {
    advice.roles[set.name] = kRoleNames.at(static_cast<std::size_t>(set.use.role));
    for (Verdict& verdict : verdicts_on(set, sets, advised, evidence)) {
      if (verdict.is_amiss() && verdict.kind != herd) in_doubt.insert(set.name);
      verdicts.push_back(std::move(verdict));
    }
  }
  add_server_verdicts(evidence, verdicts);
  add_protection(evidence, in_doubt, verdicts);
  if (std::ranges::all_of(verdicts, [](const Verdict& verdict) { return verdict.kind == past; })) {
    verdicts.push_back(quiet_verdict(evidence));
  }
  std::ranges::stable_sort(verdicts, [](const Verdict& one, const Verdict& other) {
    return one.kind != other.kind ? one.kind < other.kind : one.weight > other.weight;
  });
  return advice;
}

}  // namespace leasehold::advice
