#pragma once

#include <array>
#include <string_view>

#include "leasehold/options.h"

// What the report's names mean, whatever a run measured.
namespace leasehold::drill {

// How it works, in a sentence.
[[nodiscard]] std::string_view explanation_of(client::Strategy strategy);

// Whether it stores a fill that a write has overtaken.
[[nodiscard]] bool allows_stale_sets(client::Strategy strategy);

struct Term {
  std::string_view name;
  std::string_view meaning;
};

inline constexpr Term kStaleMark{
    "stale", "A read got a value older than an acknowledged write, or a key was left with one."};
inline constexpr Term kHerdMark{"herd", "Two or more queries of the source for each invalidation."};

inline constexpr std::array<Term, 6> kTerms{
    {kStaleMark,
     kHerdMark,
     {"source", "The database behind the cache."},
     {"filler", "A reader that missed, and queries the source to fill the key."},
     {"fallback", "A read that gave up waiting for a filler, and queried the source itself."},
     {"p50, p99", "The time within which 50% and 99% of reads ended, from when each was due."}}};

}  // namespace leasehold::drill
