#include "expect.h"
#include "protocol/keys.h"

namespace leasehold::protocol::test {
namespace {

Value in_pieces() {
  return {std::make_shared<SharedBytes>(SharedBytes{{"large ", "", "value "}, 12}), "tail"};
}

TEST(Output, SharedBytesAreReferredToUntilSent) {
  const Value value = in_pieces();
  Output output;
  output.append("<");
  output.append(value);
  std::array<std::string_view, 8> pieces;
  ASSERT_EQ(output.gather(pieces), 4U);
  EXPECT_TRUE(pieces[1].data() == value.shared->pieces[0].data());
  output.consume(12);
  EXPECT_TRUE(value.shared.use_count() > 1);
  output.consume(1);
  EXPECT_TRUE(value.shared.use_count() == 1);
}

TEST(Output, KeepsItsOrderThroughShortSendsAndGrowth) {
  const std::string first = "<large value taillarge value tail";
  const std::string more(5000, 'm');
  for (std::size_t sent = 0; sent <= first.size(); ++sent) {
    Output output;
    output.append("<");
    output.append(in_pieces());
    output.append(in_pieces());
    output.consume(sent);
    output.append(more);
    EXPECT_EQ(output.size(), first.size() - sent + more.size());
    EXPECT_EQ(drain(output), first.substr(sent) + more);
  }
}

TEST(Output, AnswersSurroundASharedValue) {
  expect("get k\r\nmg k v\r\n", {.status = Status::ok, .value = in_pieces()}, "get k;meta:get k;",
         "VALUE k 0 16\r\nlarge value tail\r\nEND\r\nVA 16\r\nlarge value tail\r\n");
}

TEST(Keys, Base64) {
  std::array<char, 3> storage{};
  for (const auto& [bytes, text] : {std::pair{"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}}) {
    EXPECT_EQ(encode_base64(bytes), text);
    EXPECT_TRUE(decode_base64(text, storage) == bytes) << text;
  }
  for (const char* text : {"", "Zg", "Z===", "====", "Z=g=", "Zg!=", "Zm9vYg=="}) {
    EXPECT_FALSE(decode_base64(text, storage)) << text;
  }
}

TEST(Keys, Percent) {
  EXPECT_EQ(encode_percent("a:%\n\xff-"), "a%3A%25%0A%FF-");
  EXPECT_TRUE(decode_percent("a%3A%25%0a%FF-") == "a:%\n\xff-");
  for (const char* text : {"%", "%4", "%4g", "%-1"}) EXPECT_FALSE(decode_percent(text)) << text;
}

TEST(Keys, WhichNeedEncoding) {
  EXPECT_TRUE(is_plain_key("caf\xc3\xa9") && is_plain_key(std::string(250, 'k')));
  for (const char* key : {"", "a b", "a\r\n", "\x7f"}) EXPECT_FALSE(is_plain_key(key)) << key;
  EXPECT_FALSE(is_plain_key(std::string(251, 'k')));
  EXPECT_TRUE(fits_base64_key(std::string(186, ' ')));
  EXPECT_FALSE(fits_base64_key(std::string(187, ' ')));
}

}  // namespace
}  // namespace leasehold::protocol::test
