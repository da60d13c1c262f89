#include "base/key_spelling.h"
#include "expect.h"
#include "protocol/memcached/expiry.h"

namespace leasehold::memcached::test {
namespace {

Value in_pieces() {
  return {std::make_shared<SharedBytes>(SharedBytes{{"large ", "", "value "}, 12}), "tail"};
}

TEST(Output, SharedBytesAreHeldAndNotCopied) {
  const Value value = in_pieces();
  const std::string more(5000, 'm');
  Output output;
  output.append("<");
  output.append(value);
  output.append(more);
  EXPECT_EQ(bytes_of(output), "<large value tail" + more);
  EXPECT_EQ(output.referred_bytes(), 12U);
  EXPECT_TRUE(value.shared.use_count() > 1);
  output.clear();
  EXPECT_TRUE(output.empty());
  EXPECT_TRUE(value.shared.use_count() == 1);
}

TEST(Output, AnswersSurroundASharedValue) {
  expect("get k\r\nmg k v\r\n", {.status = Status::ok, .value = in_pieces()}, "get k;meta:get k;",
         "VALUE k 0 16\r\nlarge value tail\r\nEND\r\nVA 16\r\nlarge value tail\r\n");
}

TEST(Exptime, IsRelativeUpToThirtyDaysAndUnixTimeBeyond) {
  using namespace std::chrono_literals;
  const Moment now{Instant{7s}, 1'800'000'000s};
  EXPECT_EQ(expiry_of(0, now), kNever);
  EXPECT_EQ(expiry_of(2'592'000, now), now.at + 2'592'000s);
  EXPECT_EQ(expiry_of(1'800'000'060, now), now.at + 60s);
  EXPECT_EQ(expiry_of(2'592'001, now), now.at);
  EXPECT_EQ(expiry_of(-1, now), now.at);
}

TEST(Keys, Base64) {
  std::array<char, 3> storage{};
  for (const auto& [bytes, text] : {std::pair{"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}}) {
    EXPECT_EQ(encode_base64(bytes), text);
    EXPECT_TRUE(decode_base64(text, storage) == bytes) << text;
  }
  for (const char* text : {"", "Zg", "Z===", "====", "Z=g=", "Zg!=", "Zg--", "Zg\t=", "Zm9vYg=="}) {
    EXPECT_FALSE(decode_base64(text, storage)) << text;
  }
}

TEST(Keys, Percent) {
  EXPECT_EQ(encode_percent("a:%\n\xff-"), "a%3A%25%0A%FF-");
  EXPECT_TRUE(decode_percent("a%3A%25%0a%FF-") == "a:%\n\xff-");
  for (const char* text : {"%", "%4", "%4g", "%-1"}) EXPECT_EQ(decode_percent(text), text);
}

TEST(Keys, WhichNeedEncoding) {
  EXPECT_TRUE(is_plain_key("caf\xc3\xa9") && is_plain_key(std::string(250, 'k')));
  for (const char* key : {"", "a b", "a\r\n", "\x7f"}) EXPECT_FALSE(is_plain_key(key)) << key;
  EXPECT_FALSE(is_plain_key(std::string(251, 'k')));
  EXPECT_TRUE(fits_base64_key(std::string(186, ' ')));
  EXPECT_FALSE(fits_base64_key(std::string(187, ' ')));
}

}  // namespace
}  // namespace leasehold::memcached::test
