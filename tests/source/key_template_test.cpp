#include "source/key_template.h"

#include <gtest/gtest.h>

namespace leasehold::source {
namespace {

using KeyParts = std::vector<std::string>;

TEST(KeyTemplates, RenderAndMatchTheirParts) {
  const KeyTemplate order("order:{shop}:{id}.json");
  EXPECT_EQ(order.prefix(), "order:");
  EXPECT_EQ(order.names(), (KeyParts{"shop", "id"}));
  EXPECT_EQ(order.render(std::vector<std::string_view>{"3", "{id}"}), "order:3:{id}.json");
  EXPECT_EQ(order.match("order:3:7.json"), (KeyParts{"3", "7"}));
  EXPECT_EQ(order.match("order::a:b.json.json"), (KeyParts{"", "a:b.json"}));
}

TEST(KeyTemplates, MatchWholeKeysOnly) {
  const KeyTemplate order("order:{shop}:{id}.json");
  for (const char* key : {"", "order:3.json", "order:3:7", "order:3:7.json2", "xorder:3:7.json"}) {
    EXPECT_FALSE(order.match(key)) << key;
  }
  EXPECT_EQ(KeyTemplate("count").match("count"), KeyParts{});
  EXPECT_FALSE(KeyTemplate("count").match("counter"));
}

TEST(KeyTemplates, DoubledBracesAreBraces) {
  EXPECT_EQ(KeyTemplate("{{user:{id}}}").match("{user:7}"), KeyParts{"7"});
}

TEST(KeyTemplates, MistakesAreRefused) {
  for (const char* text : {"", "user:{id", "user:id}", "user:{}", "user:{a}{b}", "user:{a{b}"}) {
    EXPECT_THROW(KeyTemplate{text}, std::invalid_argument) << text;
  }
  EXPECT_THROW(KeyTemplate{std::string(251, 'k')}, std::invalid_argument);
}

TEST(Definitions, SplitAtTheFirstEqualsSign) {
  const Definition check = split_definition(" user:{id} =\r\n select 1 where id = $1\r\n");
  EXPECT_EQ(check.subject, "user:{id}");
  EXPECT_EQ(check.meaning, "select 1 where id = $1");
  EXPECT_FALSE(split_definition("user:{id}").meaning);
}

}  // namespace
}  // namespace leasehold::source
