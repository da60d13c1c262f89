// Conversations, whole and split at every byte.

#include "rig.h"

namespace leasehold::redis {
namespace {

using fake::encode;

// The replies, and then `(closed)` if it was.
std::string transcript(std::string_view input, std::size_t first, std::size_t step) {
  Rig rig{{}, {.memory_bytes = 2 << 20, .max_item_bytes = 30'000, .threads = 1}};
  User user{rig};
  user.peer.receive(input.substr(0, first));
  for (std::size_t at = first; at < input.size(); at += step) {
    user.peer.receive(input.substr(at, step));
    EXPECT_TRUE(user.peer.closed() || user.peer.held_input() <= 20 << 10);
  }
  return user.peer.take_replies() + (user.peer.closed() ? "(closed)" : "");
}

// A long one is cut in two only near its start and its end.
void expect_conversation(const std::string& input, const std::string& expected) {
  constexpr std::size_t kEdge = 100;
  SCOPED_TRACE(input.substr(0, kEdge));
  ASSERT_EQ(transcript(input, 0, 1), expected);
  for (std::size_t cut = 0; cut <= input.size(); ++cut) {
    if (cut == kEdge && input.size() > 4 * kEdge) cut = input.size() - kEdge;
    ASSERT_EQ(transcript(input, cut, input.size()), expected) << "cut at " << cut;
  }
}

std::string bulk(const std::string& bytes) {
  return "$" + std::to_string(bytes.size()) + "\r\n" + bytes + "\r\n";
}

void expect_fault(const std::string& input, const std::string& text) {
  expect_conversation("PING\r\n" + input + "PING\r\n",
                      "+PONG\r\n-ERR Protocol error: " + text + "\r\n(closed)");
}

}  // namespace

TEST(Framing, KeysAndValuesAreAnyBytes) {
  const std::string odd{"\0\r\n$*", 5};
  expect_conversation(
      encode({"sEt", odd, odd}) + encode({"SET", "", ""}) + encode({"MGET", odd, "", "x"}),
      "+OK\r\n+OK\r\n*3\r\n" + bulk(odd) + "$0\r\n\r\n$-1\r\n");
}

TEST(Framing, EmptyRequestsHaveNoReply) {
  expect_conversation("\r\n\n  \r\n*0\r\n*-1\r\nPING\n", "+PONG\r\n");
}

TEST(Framing, InlineCommandsAreUnquoted) {
  expect_conversation(R"(MSET "a b" "\x41\n\"" c 'it\'s \n')"
                      "\r\n"
                      R"(MGET 'a b'  c)"
                      "\n",
                      "+OK\r\n*2\r\n" + bulk("A\n\"") + bulk("it's \\n"));
}

TEST(Framing, Resp3HasItsOwnNull) {
  const std::string replies =
      transcript("HELLO 3\r\nGET k\r\nLEASE.GET k\r\nRESET\r\nGET k\r\n", 0, 1);
  EXPECT_THAT(replies, StartsWith("%7\r\n"));
  EXPECT_THAT(replies, HasSubstr("*0\r\n_\r\n*4\r\n$5\r\nlease\r\n_\r\n$"));
  EXPECT_TRUE(replies.ends_with("_\r\n+RESET\r\n$-1\r\n"));
}

TEST(Framing, LongRequestsAreLikeShortOnes) {
  for (const std::size_t bytes : {3990, 15'360, 15'361, 20'500, 30'000}) {
    const std::string value(bytes, 'v');
    expect_conversation(encode({"SET", "k", value, "EX", "9"}) + "TTL k\r\nGET k\r\n",
                        "+OK\r\n:9\r\n" + bulk(value));
  }
  const std::string value(17'000, 'v');
  expect_conversation("MULTI\r\n" + encode({"MSET", "a", value, "b", value}) + "APPEND b " +
                          value.substr(9000) + "\r\nEXEC\r\n",
                      "+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n+OK\r\n:25000\r\n");
}

TEST(Framing, AValueBeyondTheLimitKeepsTheConnectionAndRemovesWhatItWouldReplace) {
  const std::string huge(30'001, 'v');
  const std::string refusal = "-ERR value is larger than 30000 bytes, the limit set by -I\r\n";
  expect_conversation(
      "MSET a 1 b 2 c 3 d 4\r\n" + encode({"MSET", "a", huge, "b", "new"}) +
          encode({"SET", "c", huge, "NX"}) + encode({"DEL", "d", huge}) + "MGET a b c d\r\n",
      "+OK\r\n" + refusal + refusal + refusal + "*4\r\n$-1\r\n$-1\r\n" + bulk("3") + bulk("4"));
}

TEST(Framing, AHugeLengthIsRefusedBeforeItsBytesCome) {
  EXPECT_THAT(transcript("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$500000000\r\n", 0, 1),
              StartsWith("-ERR value is larger"));
}

TEST(Framing, BytesThatCannotBeFollowedCloseTheConnection) {
  for (const char* count :
       {"x", "", "+1", "01", "1048577", "99999999999999999999", "1111111111111111111111111111"}) {
    expect_fault("*" + std::string{count} + "\r\n", "invalid multibulk length");
  }
  const std::string long_start = "*3\r\n$4\r\nMGET\r\n" + bulk(std::string(21'000, 'k'));
  for (const std::string& start : {std::string{"*1\r\n"}, long_start}) {
    for (const char* length : {"-1", "536870913", "1x"})
      expect_fault(start + "$" + length + "\r\n", "invalid bulk length");
    expect_fault(start + "*1\r\n*1\r\n", "expected '$', got '*'");
    expect_fault(start + "$4\r\nPINGxx", "invalid CRLF in request");
    expect_fault(start + "$4\rx", "invalid CRLF in request");
  }
  expect_fault("GET \"k\r\n", "unbalanced quotes in request");
  expect_fault(std::string(65'537, 'x'), "too big inline request");
}

TEST(Framing, NothingRunsAfterQuitOrTheStartOfAnHttpRequest) {
  expect_conversation("QUIT\r\nPING\r\n", "+OK\r\n(closed)");
  expect_conversation("POST / HTTP/1.1\r\nHost: cache\r\n\r\nFLUSHALL\r\n", "(closed)");
}

TEST(Framing, AClientsWordsCannotEndAnErrorLine) {
  expect_conversation(encode({"a\r\n+OK", "b\n"}),
                      "-ERR unknown command 'a  +OK', with args beginning with: 'b ' \r\n");
}

}  // namespace leasehold::redis
