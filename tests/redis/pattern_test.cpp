#include "protocol/redis/pattern.h"

#include <fnmatch.h>

#include <random>

#include "rig.h"

namespace leasehold::redis {

TEST(Patterns, AgreeWithFnmatchWhereItsRulesAreTheSame) {
  constexpr std::array kParts{"a", "b", "*", "*", "?", "[ab]", "[^a]", "[a-c]", "\\*"};
  std::mt19937 random{1};
  int matched = 0;
  for (int round = 0; round < 3000; ++round) {
    const std::string common(round % 10 == 0 ? 60 : 0, 'a');  // Across a word of bits.
    std::string pattern = common;
    for (auto parts = random() % 7; parts > 0; --parts)
      pattern += kParts.at(random() % kParts.size());
    std::string text = common;
    for (auto bytes = random() % 7; bytes > 0; --bytes) text += "aabc*"[random() % 5];
    const bool expected = fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
    ASSERT_EQ(Pattern{pattern}.matches(text), expected) << pattern << " on " << text;
    matched += expected ? 1 : 0;
  }
  EXPECT_GT(matched, 200);
}

TEST(Patterns, TakeAnyBytesAndNeverBacktrack) {
  EXPECT_TRUE((Pattern{{"\0*\xff", 3}}.matches({"\0a\0\xff", 4})));
  std::string nested;
  for (int count = 0; count < 1000; ++count) nested += "a*";
  EXPECT_FALSE(Pattern{nested + "b"}.matches(std::string(4096, 'a')));
}

}  // namespace leasehold::redis
