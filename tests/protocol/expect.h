#pragma once

#include <gtest/gtest.h>

#include <source_location>

#include "conversation.h"

namespace leasehold::memcached::test {

inline const Result kMiss{};
inline const Result kHit{
    .status = Status::ok, .value = {.tail = "42"}, .flags = 5, .cas = 9, .ttl_s = 60, .number = 42};
inline const Result kLease{.granted = true, .cas = 77};
inline const Result kWait{.busy = true};
inline const Result kMismatch{.status = Status::mismatch};
inline const Result kNotStored{.status = Status::not_stored};
inline const std::string kBadLine = "CLIENT_ERROR bad command line format\r\n";
inline const ParserOptions kSmallItems{.max_item_bytes = 1024};
inline const ParserOptions kWithLogin{.check_login = is_ann};

inline Result with(Result result, std::initializer_list<bool Result::*> marks) {
  for (const auto mark : marks) result.*mark = true;
  return result;
}

inline std::string joined(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) text += part;
  return text;
}

// Checks a conversation whole, with its values as uploads, a byte at a time, and cut in two at
// every byte.
inline void expect(std::string_view input, const Result& result, std::string_view asked,
                   std::string_view sent, const ParserOptions& options = kSmallItems,
                   std::source_location where = std::source_location::current()) {
  const testing::ScopedTrace trace{where.file_name(), static_cast<int>(where.line()), ""};
  const Conversation::Answer answer = [&](const Command&) { return result; };
  const Transcript whole = transcript_of(input, input.size(), 1, options, answer);
  EXPECT_EQ(whole.asked, asked);
  EXPECT_EQ(whole.sent, sent);
  ParserOptions streaming = options;
  streaming.longest_inline_value = 0;
  EXPECT_TRUE(transcript_of(input, 0, 3, streaming, answer) == whole) << "as uploads";
  EXPECT_TRUE(transcript_of(input, 0, 1, options, answer) == whole) << "a byte at a time";
  for (std::size_t cut = 1; cut < input.size(); ++cut) {
    ASSERT_TRUE(transcript_of(input, cut, input.size(), options, answer) == whole)
        << "cut at " << cut;
  }
}

}  // namespace leasehold::memcached::test
