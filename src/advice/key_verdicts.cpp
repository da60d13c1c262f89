#include "advice/key_verdicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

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
    const bool exact = is_traced() && (is_copy() || set_.use.role == Role::session);
    const Episode& race = set_.traffic[Trouble::race];
    const Episode& known = set_.traffic[Trouble::stale_set];
    return exact && (known.is_present() || !race.is_present()) ? known : race;
  }

  [[nodiscard]] Verdict with_remedy(Verdict verdict, std::string_view otherwise = {}) const {
    const Policy& advised = proposal_.policy;
    std::vector<std::string> sentences;
    if (advised.guard != policy_.guard) {
      sentences.push_back(fmt::format("The policy below sets “{}”.", to_string(advised.guard)));
    } else if (verdict.kind == herd && advised.guard_wait != policy_.guard_wait) {
      sentences.push_back(fmt::format("The policy below raises guard-wait to {}. {}",
                                      duration_text(advised.guard_wait),
                                      proposal_.reasons.at("guard-wait")));
    }
    if (!proposal_.cost.empty()) sentences.push_back(proposal_.cost);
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
      return with_remedy({unknown, set_.traffic.fills, "The guard is off on " + keys_,
                          "Those keys are loaded again after a miss, as copies of a database are, "
                          "and their stale sets go unseen."},
                         "Set “observe”, which changes no answer.");
    }
    const Episode& episode = stale_sets();
    if (episode.is_present() && policy_.guard != GuardMode::pooled_strict) {
      return on_present_stale_sets(episode);
    }
    if (!set_.leftovers.empty()) return on_leftovers();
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

  [[nodiscard]] bool may_invalidate_whole() const {
    return is_copy() && !set_.too_wide && is_readable(set_.name) &&
           set_.name.find('*') == std::string::npos &&
           std::ranges::none_of(all_sets_, [&](const KeySet& other) {
             return other.use.role != Role::copy && other.name.starts_with(set_.name);
           });
  }

  [[nodiscard]] Verdict on_leftovers() const {
    constexpr std::size_t kFewKeys = 5;
    constexpr std::size_t kMostKeys = 50;
    const std::vector<Leftover>& leftovers = set_.leftovers;
    Verdict verdict{
        leftover, leftovers.size(),
        fmt::format("Old values {} still served on {}", is_copy() && is_traced() ? "are" : "may be",
                    keys_),
        fmt::format("Stale sets there have stopped, but they left at least {}. A change of policy "
                    "removes none.",
                    counted(leftovers.size(), "value", "values"))};
    const auto in_memcached_keyspace = [](const Leftover& left) { return left.database == 0; };
    std::string keys;
    std::size_t named = 0;
    for (const Leftover& left : leftovers) {
      if (named == kMostKeys || left.key.empty() || !is_readable(left.key) ||
          !in_memcached_keyspace(left)) {
        continue;
      }
      keys += " " + shell_word(left.key);
      ++named;
    }
    std::string command = "leasehold invalidate";
    for (const std::string& server : evidence_.servers) command += " -s " + shell_word(server);
    if ((named == 0 || named > kFewKeys) && may_invalidate_whole() &&
        std::ranges::all_of(leftovers, in_memcached_keyspace)) {
      verdict.advice =
          "Invalidate the prefix to be rid of them. All its keys are then loaded again.";
      verdict.command = command + " --prefix=" + shell_word(set_.name);
    } else if (named > 0) {
      verdict.advice = "Invalidate them to be rid of them. “leasehold probe” finds any older ones.";
      verdict.command = command + " --" + keys;
    } else {
      verdict.advice = "Delete them from your application. “leasehold probe” finds them.";
    }
    return verdict;
  }

  [[nodiscard]] std::optional<Verdict> on_queries() const {
    if (!is_copy()) return std::nullopt;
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
        "Reads of several keys, and reads that share a connection, cannot wait for each other: "
        "those need a client with leases.");
  }

  [[nodiscard]] std::optional<Verdict> on_harm() const {
    const bool covered = enforces(policy_.guard) || policy_.repeats_invalidations();
    if (!covered || !set_.use.is_fragile()) return std::nullopt;
    const bool mixed = set_.use.may_hold_copies;
    if (mixed ? set_.use.role == Role::session
              : !proposal_.is_needed && proposal_.options.empty()) {
      return std::nullopt;
    }
    return with_remedy({warning, set_.traffic.fills, "The guard may lose data on " + keys_,
                        fmt::format("{} {}, and it may drop a write or cut its life short.",
                                    mixed ? "Some of them" : "They", set_.use.sign)},
                       "Give those a prefix of their own, with the guard off.");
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
