// A malformed storage line gets one error, and its body never runs as commands.

#include <algorithm>

#include "expect.h"

namespace leasehold::memcached::test {
namespace {

// A line's end, and then a body of 9 or of 20 bytes.
const std::string kOneLine = "\r\nflush_all\r\n";
const std::string kTwoLines = "\r\nflush_all\r\nflush_all\r\n";
const std::string kNext = "mn\r\n";
const std::string kThenNext = kBadLine + "MN\r\n";

TEST(MalformedStore, AKeyWithSpacesTouchesNoOtherKey) {
  for (const std::string verb : {"set", "add", "replace", "append", "prepend"}) {
    for (const char* key : {" my key", " my key here", " a 1 b", " a b 1 2 3"}) {
      expect(joined({verb, key, " 5 3600 20", kTwoLines, kNext}), kHit, "", kThenNext);
    }
  }
  expect("cas my key 0 60 20 77" + kTwoLines + kNext, kHit, "", kThenNext);
  expect("lease-set my key 77 0 -1 20" + kTwoLines + kNext, kHit, "", kThenNext);
  expect("ms my key 20 T60" + kTwoLines + kNext, kHit, "", kThenNext);
}

// The sender may choose a body with a line's end wherever another number would put one.
TEST(MalformedStore, NoKeyAndBodyRunACommand) {
  const std::array<std::string, 5> words{"", " a", " 0", " 2", " 30"};
  const auto check = [](const std::string& line, const std::string& body) {
    const std::string input = line + "\r\n" + body + "\r\n";
    const Transcript transcript =
        transcript_of(input, 0, 1, kSmallItems, [](const auto&) { return kHit; });
    EXPECT_TRUE(transcript.asked.empty() || transcript.asked == "close;") << input;
    EXPECT_TRUE(transcript.sent.starts_with("CLIENT_ERROR")) << input;
    EXPECT_EQ(std::ranges::count(transcript.sent, '\n'), 1) << input;
  };
  for (std::size_t choice = 5; choice < 125; ++choice) {
    const std::string key = "k" + words[choice % 5] + words[choice / 5 % 5] + words[choice / 25];
    for (const std::size_t filler : {0, 2, 30}) {
      const std::string body = std::string(filler, 'x') + "\r\nflush_all";
      for (const char* numbers : {" 0 0 ", " 2 30 "}) {
        const std::string length = std::to_string(body.size());
        check(joined({"set ", key, numbers, length}), body);
        check(joined({"cas ", key, numbers, length, " 2"}), body);
        check(joined({"lease-set ", key, " 2", numbers, length}), body);
        check(joined({"ms ", key, " ", length, " T2"}), body);
      }
    }
  }
}

TEST(MalformedStore, AnEmptyKeyTouchesNoOtherKey) {
  for (const char* line :
       {"set  0 60 20", "cas  0 60 20 77", "lease-set  77 0 60 20", "ms  20 q"}) {
    expect(joined({line, kTwoLines, kNext}), kHit, "", kThenNext);
  }
}

TEST(MalformedStore, AMissingWord) {
  expect("cas k 0 60 20 " + kTwoLines + kNext, kHit, "set k F0 T60 C0 failed;", kThenNext);
  expect("cas k 0 60 20" + kTwoLines + kNext, kHit, "set k F0 T60 C0 failed;", kThenNext);
  expect("set k  60 20" + kTwoLines + kNext, kHit, "set k F60 T20 failed;", kThenNext);
  expect("set k 0 9" + kOneLine + kNext, kHit, "set k F0 T9 failed;", kThenNext);
  expect("set k 9" + kOneLine + kNext, kHit, "set k F9 failed;", kThenNext);
  expect("lease-set k 0 0 9" + kOneLine + kNext, kHit, "mcrouter:set k F0 T9 C0 failed;",
         kThenNext);
}

TEST(MalformedStore, SurplusWords) {
  expect("set k 0 60 20 noreply x" + kTwoLines + kNext, kHit, "set k F0 T60 failed;", kThenNext);
  expect("cas k 0 0 20 77 a b" + kTwoLines + kNext, kHit, "set k F0 T0 C77 failed;", kThenNext);
  expect("set k 0 0 1 norepl\r\nv\r\n", kHit, "set k=v F0 T0;", "STORED\r\n");
}

TEST(MalformedStore, ALengthOutOfPlaceOrMisspelled) {
  for (const char* line : {"ms k T60 20", "ms k S20 T60"}) {
    expect(joined({line, kTwoLines, kNext}), kHit, "", kThenNext);
  }
  expect("set k 0 60 9.0" + kOneLine + kNext, kHit, "set k F0 T60 failed;", kThenNext);
  expect("ms k 9b" + kOneLine + kNext, kHit, "meta:set k failed;", kThenNext);
}

TEST(MalformedStore, TwoPossibleLengths) {
  expect("set user 7 0 0 9" + kOneLine + kNext, kHit, "", kThenNext);
  expect("ms user 7 9" + kOneLine + kNext, kHit, "", "CLIENT_ERROR invalid flag\r\nMN\r\n");
  // By the shorter length, the body would be empty and the rest a command.
  expect("set user 7 0 0 11\r\n" + kOneLine + kNext, kHit, "close;", kBadLine);
  expect("set user 7 0 60 9" + kOneLine + kNext, kHit, "close;", kBadLine);
}

TEST(MalformedStore, ClosesWhenTheNextRequestCannotBeFound) {
  expect("set k 0 20" + kTwoLines + kNext, kHit, "set k F0 T20 failed;close;", kBadLine);
  expect("set k x 0 0\r\nxxflush_all\r\n", kHit, "set k T0 failed;close;", kBadLine);
  expect("set my key 0 0 " + std::string(30, '9') + kOneLine, kHit, "close;", kBadLine);
  expect("set k 3000\r\n" + std::string(3000, 'x') + "\r\n", kHit, "set k F3000 failed;close;",
         kBadLine);
}

TEST(MalformedStore, WithNoUsableLengthTheNextCommandRuns) {
  expect("set\r\nms\r\n" + kNext, kHit, "", kBadLine + kThenNext);
  expect("set k 0 0\r\n" + kNext, kHit, "set k F0 T0 failed;", kThenNext);
  expect("set k 0 0\r\n\r\n" + kNext, kHit, "set k F0 T0 failed;", kThenNext);
  expect("set k 0 1\nmn\n", kHit, "set k F0 T1 failed;", kThenNext);
  expect("set k 0 60 -1\r\n" + kNext, kHit, "set k F0 T60 failed;", kThenNext);
  expect("set k 0 60 x noreply\r\n" + kNext, kHit, "set k F0 T60 failed;", kThenNext);
  expect("ms k T60\r\n" + kNext, kHit, "meta:set k failed;", kThenNext);
}

TEST(MalformedStore, NoreplyHidesTheErrorOnlyIfTheLengthIsCertain) {
  expect("set my key 0 0 20 noreply" + kTwoLines + kNext, kHit, "", "MN\r\n");
  expect("cas k 0 0 20  noreply" + kTwoLines + kNext, kHit, "set k F0 T0 C0 failed;", "MN\r\n");
  expect("set k 0 9 noreply" + kOneLine + kNext, kHit, "set k F0 T9 failed;", kThenNext);
}

TEST(MalformedStore, BeforeLogin) {
  const std::string login = "set k 0 0 15\r\nann open sesame\r\n";
  const std::string body = "\r\n" + login;  // 29 bytes, which would log in if they ran.
  for (const char* line : {"set my key 0 0 29", "set  0 0 29"}) {
    expect(joined({line, body, login}), kHit, "login;", kBadLine + "STORED\r\n", kWithLogin);
  }
  for (const char* line : {"add k 0 0 29", "cas k 0 0 29 7 noreply", "ms k 29"}) {
    expect(joined({line, body, login}), kHit, "login;",
           "CLIENT_ERROR unauthenticated\r\nSTORED\r\n", kWithLogin);
  }
  expect("set k 0 0\r\n" + login, kHit, "login;", kBadLine + "STORED\r\n", kWithLogin);
  expect("set k 0 0 2147483646\r\n" + login, kHit, "close;", kBadLine, kWithLogin);
}

}  // namespace
}  // namespace leasehold::memcached::test
