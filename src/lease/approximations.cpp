#include "lease/approximations.h"

#include <algorithm>
#include <bit>

namespace leasehold::lease {
namespace {

std::uint64_t second_hash(std::uint64_t hash) { return std::rotl(hash, 32) * 0x94d049bb133111eb; }

}  // namespace

RecentPrefixes::RecentPrefixes(const Hasher& hasher, Share& share)
    : hasher_(hasher), prefixes_(share, 8) {}

std::size_t RecentPrefixes::add(Key prefix, Instant until, Instant now) {
  until_ = std::max(until_, until);
  lengths_.add(prefix.text);
  std::size_t forgotten = prefixes_.add(prefix.hash, until, now);
  forgotten += prefixes_.add(second_hash(prefix.hash), until, now);
  return (forgotten + 1) / 2;
}

bool RecentPrefixes::may_cover(Key key, Instant now) const {
  bool covered = false;
  lengths_.for_each_candidate(key.text, [&](std::string_view beginning) {
    const std::uint64_t hash = hasher_(beginning, key.database).hash;
    covered |= prefixes_.contains(hash, now) && prefixes_.contains(second_hash(hash), now);
  });
  return covered;
}

void RecentPrefixes::expire(Instant now) {
  prefixes_.expire(now);
  if (now >= until_) lengths_.clear();
}

// Two of these, with two generations each, take up to three sixteenths of the share.
ApproximateKeys::ApproximateKeys(const RecentPrefixes& prefixes, Statistics& statistics,
                                 Share& share)
    : prefixes_(prefixes), statistics_(statistics), keys_(share, 32), overtaken_(share, 64) {}

void ApproximateKeys::add(std::uint64_t hash, Instant until, Instant now) {
  until_ = std::max(until_, until);
  statistics_.count(Counter::guard_forgotten, keys_.add(hash, until, now));
}

void ApproximateKeys::mark_overtaken(std::uint64_t hash, Instant now) {
  statistics_.count(Counter::guard_forgotten, overtaken_.add(hash, until_, now));
}

bool ApproximateKeys::may_be_overtaken(Key key, Instant now) const {
  return may_contain(key.hash, now) &&
         (overtaken_.contains(key.hash, now) || now < all_overtaken_until_[key.database] ||
          prefixes_.may_cover(key, now));
}

void ApproximateKeys::expire(Instant now) {
  keys_.expire(now);
  overtaken_.expire(now);
}

}  // namespace leasehold::lease
