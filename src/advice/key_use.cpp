#include "advice/key_use.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "base/parse.h"

namespace leasehold::advice {
namespace {

constexpr Duration kNoTimeToLoad{2};

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  while (!name.empty()) {
    const auto* const end =
        std::ranges::find_if(name, [](unsigned char byte) { return std::isalpha(byte) == 0; });
    const auto is_next = [&](auto word) { return equal_ignoring_case({name.begin(), end}, word); };
    if (std::ranges::any_of(words, is_next)) return true;
    name = {end == name.end() ? end : end + 1, name.end()};
  }
  return false;
}

// A few untraced fills are reconnects, or writers', unless they are the ones that race.
Fills fills_of(const Traffic& traffic) {
  const std::uint64_t untraced = traffic.untraced - std::min(traffic.untraced, traffic.mistaken);
  const std::uint64_t raced = std::min(traffic.raced_untraced, untraced);
  if (untraced == 0 || (untraced * 10 < traffic.fills && raced * 20 <= traffic.overtaken)) {
    return Fills::traced;
  }
  return traffic.foreign * 2 > traffic.untraced ? Fills::foreign : Fills::pooled;
}

// The pooled modes cut short a write that follows no miss, so there far fewer of them suffice.
bool is_written_in_place(const Traffic& traffic, Fills fills) {
  const std::uint64_t overwrites = traffic.overwrites + traffic.mistaken;
  if (overwrites == 0) return false;
  if (fills != Fills::traced) return overwrites * 20 >= traffic.fills;
  return overwrites > traffic.reloads && overwrites * 4 >= traffic.fills;
}

// Then there is no time for a query between a miss and its fill.
bool fills_at_once(const Traffic& traffic) { return traffic.loads.within(0.5) <= kNoTimeToLoad; }

bool fills_by_add(const Traffic& traffic) { return traffic.adds * 2 > traffic.fills; }

// A row may be deleted by its last reader too. If `add` filled it, it cannot be told from a lock.
bool is_released_by_its_filler(const Traffic& traffic) {
  if (traffic.releases == 0) return false;
  if (fills_by_add(traffic)) return traffic.releases * 4 >= traffic.adds_stored * 3;
  return traffic.releases * 4 >= traffic.fills * 3 && fills_at_once(traffic);
}

}  // namespace

bool may_be_locks(const Traffic& traffic) {
  return traffic.loads.within(0.5) <= Duration{1} &&
         (fills_by_add(traffic) || traffic.releases * 4 >= traffic.fills);
}

KeyUse use_of(std::string_view name, const Traffic& traffic) {
  const Fills fills = fills_of(traffic);
  const bool traced = fills == Fills::traced;
  const bool raced = traffic.raced > 0;
  // Behind a pool the time from somebody's look at a lock to another's `add` is no load.
  const bool loaded =
      traffic.reloads > 0 && !fills_at_once(traffic) && (traced || !fills_by_add(traffic));
  const bool mostly_loaded = loaded && traffic.overwrites + traffic.claims < traffic.reloads;
  const auto use = [&](Role role, std::string_view sign, bool may_hold_copies) {
    return KeyUse{role, fills, sign, may_hold_copies};
  };
  if (traffic.arithmetic > 0) {
    return use(Role::counter, "are counters",
               raced || (loaded && traffic.arithmetic * 2 < traffic.fills));
  }
  if (has_word(name, {"session", "sessions", "sess"})) {
    return use(Role::session, "are sessions, by their name", mostly_loaded);
  }
  if (has_word(name, {"lock", "locks", "mutex"})) {
    return use(Role::lock, "are locks, by their name", mostly_loaded);
  }
  if (is_released_by_its_filler(traffic)) {
    return use(Role::lock, "are deleted by whoever wrote them, as locks are", mostly_loaded);
  }
  if (traffic.claims > 0 && traffic.claims * 100 >= traffic.fills) {
    return use(Role::lock, "are added with no miss before, as locks are", raced || loaded);
  }
  if (is_written_in_place(traffic, fills)) {
    return use(Role::state, "are written in place, as sessions are",
               raced || loaded || traffic.overtaken > 0);
  }
  if (traffic.hidden_state > 0) {
    return use(Role::state, "include sessions, locks or counters whose names -X hides",
               raced || loaded || traffic.overtaken > 0);
  }
  if (traffic.untraced * 2 > traffic.fills && traffic.fills * 2 < traffic.filled_misses) {
    return use(Role::mailbox, "are polled until another client writes them", raced);
  }
  if (traffic.reloads == 0) return use(Role::unknown, {}, false);
  // A quick load seldom races a delete, so one that often does is likelier a row's.
  if (!traced && fills_at_once(traffic) &&
      (fills_by_add(traffic) || traffic.raced * 4 < traffic.fills)) {
    return use(Role::state, "are written at once after a miss, as locks and throttles are", raced);
  }
  return use(Role::copy, {}, false);
}

}  // namespace leasehold::advice
