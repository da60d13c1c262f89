#include "advice/key_verdicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "advice/leftover_verdict.h"
#include "advice/policy_text.h"
#include "advice/wording.h"
#include "base/parse.h"

namespace leasehold::advice {
namespace {

using enum Verdict::Kind;

class KeyJudge {
 public:
  KeyJudge(const KeySet& set, const std::vector<KeySet>& all_sets, const Plan& plan,
           const Evidence& evidence)
      : set_(set),
        all_sets_(all_sets),
        plan_(plan),
        evidence_(evidence),
        proposal_(plan.proposals.at(set.name)),
        policy_(evidence.policies.of(set.name)),
        keys_(keys_called(set.name)) {}

  [[nodiscard]] std::vector<Verdict> verdicts() const {
    std::vector<Verdict> verdicts;
    for (auto& verdict : {on_freshness(), on_queries(), on_harm()}) {
      if (verdict) verdicts.push_back(*verdict);
    }
    return verdicts;
  }

 private:
  [[nodiscard]] bool is_copy() const { return set_.use.role == Role::copy; }
  [[nodiscard]] bool is_traced() const { return set_.use.fills == Fills::traced; }

  // Behind a pool the guard's own count is wrong in both directions, and so it is for counters.
  [[nodiscard]] const Episode& stale_sets() const {
    const bool exact = is_traced() && set_.use.role != Role::counter;
    const Episode& race = set_.traffic[Trouble::race];
    const Episode& known = set_.traffic[Trouble::stale_set];
    return exact && (known.is_present() || !race.is_present()) ? known : race;
  }

  [[nodiscard]] Verdict with_remedy(Verdict verdict, std::string_view otherwise = {}) const {
    const Policy& advised = proposal_.policy;
    std::vector<std::string> sentences;
    if (advised.guard != policy_.guard) {
      sentences.push_back(fmt::format("The policy below sets “{}”.", to_string(advised.guard)));
      const bool said_above = verdict.kind == herd && stale_sets().is_present();
      if (!proposal_.cost.empty() && !said_above) sentences.push_back(proposal_.cost);
    } else if (verdict.kind == herd && advised.guard_wait != policy_.guard_wait) {
      sentences.push_back(fmt::format("The policy below raises guard-wait to {}. {}",
                                      duration_text(advised.guard_wait),
                                      proposal_.reasons.at("guard-wait")));
    }
    if (sentences.empty() || verdict.kind == herd) {
      sentences.insert(sentences.end(), proposal_.options.begin(), proposal_.options.end());
    }
    if (sentences.empty()) sentences.emplace_back(otherwise);
    for (const std::string& sentence : sentences) {
      verdict.advice += (verdict.advice.empty() ? "" : " ") + sentence;
    }
    if (proposal_.is_needed) verdict.setting = rule_table(plan_, set_.name);
    return verdict;
  }

  [[nodiscard]] std::string why_untraced() const {
    return fmt::format(
        "Fills there come {} than their misses, as behind {}, so {}.",
        set_.use.fills == Fills::foreign ? "from other addresses" : "on other connections",
        set_.use.fills == Fills::foreign ? "several proxies" : "a pool or a shared socket",
        policy_.guard == GuardMode::exclusive ? "“exclusive” cannot stop a stale set"
                                              : "a stale set cannot be told from a good one");
  }

  [[nodiscard]] std::optional<Verdict> on_freshness() const {
    if (!is_copy() && !set_.use.may_hold_copies) return std::nullopt;
    if (policy_.guard == GuardMode::off) {
      if (!is_copy() || !has_had_a_bug(set_.traffic)) return std::nullopt;
      return with_remedy({unknown, set_.traffic.fills, "The guard is off on " + keys_,
                          "Those keys are loaded as copies of a database are, and their loads have "
                          "raced deletes or each other."},
                         "Set “observe”, which changes no answer.");
    }
    const Episode& episode = stale_sets();
    if (episode.is_present() && policy_.guard != GuardMode::pooled_strict) {
      return on_present_stale_sets(episode);
    }
    if (episode.is_present() && proposal_.policy.guard_hold > policy_.guard_hold) {
      return with_remedy(
          {unknown, episode.count, "Loads outlast guard-hold on " + keys_,
           "“pooled-strict” lets in such a fill for guard-ttl, though it may be stale. " +
               proposal_.reasons.at("guard-hold")},
          "The policy below raises guard-hold.");
    }
    if (!set_.leftovers.empty() && (is_traced() || set_.traffic.raced > 0)) {
      return leftover_verdict(set_, all_sets_, evidence_.servers);
    }
    if (set_.use.role == Role::state && policy_.guard == GuardMode::observe &&
        set_.traffic[Trouble::untraced].is_present()) {
      return with_remedy(
          {unknown, set_.traffic.fills, "Fills cannot be told from writes on " + keys_,
           "Those keys are both loaded and written in place, so behind a pool or a shared socket "
           "a fill may overwrite a newer value unseen."},
          "If they copy a database, let writers delete them instead. Otherwise set guard = "
          "\"off\".");
    }
    if (is_copy() && !is_traced() && !is_pooled(policy_.guard) &&
        set_.traffic[Trouble::untraced].is_present()) {
      return with_remedy(
          {unknown, set_.traffic.untraced, "Fills cannot be traced on " + keys_, why_untraced()});
    }
    if (episode.count == 0 || (is_pooled(policy_.guard) && !episode.superseded))
      return std::nullopt;
    return in_the_past("There were stale sets on ", episode);
  }

  [[nodiscard]] Verdict on_present_stale_sets(const Episode& episode) const {
    const std::string fills = counted(episode.count, "fill", "fills");
    if (is_copy() && &episode == &set_.traffic[Trouble::stale_set]) {
      return with_remedy(
          {stale_set, episode.count, "You have stale sets on " + keys_,
           fmt::format("{} cached a value that had been invalidated while it was loading, most "
                       "recently {}. Such a value stays wrong until it expires or is deleted.",
                       fills, ago(episode.age))});
    }
    const std::string raced =
        fmt::format("{} raced a delete or a write, most recently {}.", fills, ago(episode.age));
    if (policy_.guard == GuardMode::pooled) {
      return with_remedy({unknown, episode.count,
                          fmt::format("Old values may be served for {} on {}",
                                      duration_text(policy_.guard_ttl), keys_),
                          raced + " “pooled” stores such a value, and cuts its life to guard-ttl."},
                         "If that is too long, use “pooled-strict”, which costs queries, or a "
                         "client with leases.");
    }
    const bool behind_pool = is_copy() && !is_traced();
    return with_remedy(
        {behind_pool ? stale_set : unknown, episode.count,
         (behind_pool ? "You probably have stale sets on " : "You may have stale sets on ") + keys_,
         behind_pool ? raced + " " + why_untraced() : raced},
        "They had no miss on their own connection, as after a reconnect. A client "
        "with leases is safe from that.");
  }

  [[nodiscard]] std::optional<Verdict> on_queries() const {
    const bool loaded_too = set_.use.may_hold_copies && set_.use.role != Role::mailbox &&
                            set_.traffic.arithmetic * 2 < set_.traffic.fills;
    if (!is_copy() && !loaded_too) return std::nullopt;
    if (const Episode& refusals = set_.traffic[Trouble::refusals]; refusals.is_present()) {
      return Verdict{
          herd, refusals.count, "Keys are written too fast to be cached on " + keys_,
          fmt::format("“pooled-strict” has refused {}, most recently {}. It sends most reads of a "
                      "key that is written more often than guard-hold to your database.",
                      counted(refusals.count, "fill", "fills"), ago(refusals.age)),
          "A client with leases loads such a key once for each write. If your loads are much "
          "quicker than guard-hold, lowering it helps too."};
    }
    const Episode& episode = set_.traffic[Trouble::herd];
    if (episode.count < kFewestHerdQueries) return std::nullopt;
    if (!episode.is_present()) return in_the_past("There was a herd on ", episode);
    return with_remedy(
        {herd, episode.count,
         (enforces(policy_.guard) ? "A herd gets past the guard on "
                                  : "You have a thundering herd on ") +
             keys_,
         fmt::format("{} missed a key that others were already loading, most recently {}. Each of "
                     "them queries your database.",
                     counted(episode.count, "reader", "readers"), ago(episode.age))},
        "A reader waits at most guard-wait, and not at all if it reads several keys or shares "
        "its connection. A client with leases spares those queries too.");
  }

  [[nodiscard]] std::optional<Verdict> on_harm() const {
    const bool covered = enforces(policy_.guard) || policy_.repeats_invalidations();
    if (!covered || !set_.use.is_fragile()) return std::nullopt;
    // Rows that a writer keeps up to date look like state, so a rule for them alone is trusted.
    const bool may_be_rows = set_.use.role == Role::state && !proposal_.is_needed;
    if (may_be_rows && has_rule_to_itself()) return std::nullopt;
    const bool mixed = set_.use.may_hold_copies;
    return with_remedy({warning, set_.traffic.fills, "The guard may lose data on " + keys_,
                        fmt::format("{} {}, and it may drop a write or cut its life short.",
                                    mixed ? "Some of them" : "They", set_.use.sign)},
                       may_be_rows ? "Give them a rule of their own: with guard = \"off\", unless "
                                     "they copy a database."
                                   : "Give those a prefix of their own, with the guard off.");
  }

  [[nodiscard]] bool has_rule_to_itself() const {
    const PrefixPolicy& rule = evidence_.policies.match(set_.name);
    return !rule.prefix.empty() && std::ranges::none_of(all_sets_, [&](const KeySet& other) {
      return &other != &set_ && &evidence_.policies.match(other.name) == &rule;
    });
  }

  [[nodiscard]] Verdict in_the_past(const std::string& title, const Episode& episode) const {
    return {past, episode.count, title + keys_,
            fmt::format("The last was {}{}.", ago(episode.age),
                        episode.superseded ? ", before the policy changed" : "")};
  }

  const KeySet& set_;
  const std::vector<KeySet>& all_sets_;
  const Plan& plan_;
  const Evidence& evidence_;
  const Proposal& proposal_;
  const Policy& policy_;  // In force.
  const std::string keys_;
};

}  // namespace

std::vector<Verdict> verdicts_on(const KeySet& set, const std::vector<KeySet>& all_sets,
                                 const Plan& plan, const Evidence& evidence) {
  return KeyJudge{set, all_sets, plan, evidence}.verdicts();
}

}  // namespace leasehold::advice
