#include "advice/key_use.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "base/parse.h"

namespace leasehold::advice {
namespace {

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

// A few untraced fills are reconnects, unless they are the ones that race.
Fills fills_of(const Traffic& traffic) {
  const std::uint64_t untraced = traffic.untraced - std::min(traffic.untraced, traffic.mistaken);
  const std::uint64_t raced = std::min(traffic.raced_untraced, untraced);
  if (untraced == 0 || (untraced * 100 < traffic.fills && raced * 20 <= traffic.overtaken)) {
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

}  // namespace

bool adds_within(const Traffic& traffic, Duration time) {
  return traffic.adds * 2 > traffic.fills && traffic.loads.within(0.5) <= time;
}

KeyUse use_of(std::string_view name, const Traffic& traffic) {
  const Fills fills = fills_of(traffic);
  const bool raced = traffic.raced > 0;
  const auto use = [&](Role role, std::string_view sign, bool may_hold_copies = false) {
    return KeyUse{role, fills, sign, may_hold_copies};
  };
  if (traffic.arithmetic > 0) return use(Role::counter, "are counters", raced);
  if (has_word(name, {"session", "sessions", "sess"})) {
    return use(Role::session, "are sessions, by their name", raced);
  }
  if (has_word(name, {"lock", "locks", "mutex"}))
    return use(Role::lock, "are locks, by their name");
  if (traffic.releases > 0 && traffic.releases * 4 >= traffic.adds_stored * 3) {
    return use(Role::lock, "are deleted by whoever added them, as locks are");
  }
  if (traffic.claims > 0 && traffic.claims * 100 >= traffic.fills) {
    return use(Role::lock, "are added with no miss before, as locks are", raced);
  }
  if (is_written_in_place(traffic, fills)) {
    return use(Role::session, "are written in place, as sessions are",
               raced || traffic.overtaken > 0);
  }
  if (fills != Fills::traced && traffic.fills * 2 < traffic.filled_misses) {
    return use(Role::mailbox, "are polled until another client writes them");
  }
  if (traffic.reloads == 0) return use(Role::unknown, {});
  if (fills != Fills::traced && adds_within(traffic, Duration{2})) {
    return use(Role::lock, "are added at once after a miss, as locks may be", raced);
  }
  return use(Role::copy, {});
}

}  // namespace leasehold::advice
