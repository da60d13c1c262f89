#include "follow/postgres/messages.h"

#include <gtest/gtest.h>

#include "source/database.h"

namespace leasehold::follow::postgres {
namespace {

using namespace std::string_literals;

std::string big_endian(std::uint64_t number, int bytes) {
  std::string out;
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
  return out;
}

std::string framed(const std::string& output) { return "w" + std::string(24, '\1') + output; }
std::string text_field(const std::string& text) { return "t" + big_endian(text.size(), 4) + text; }

std::string update_message() {
  return framed("U" + big_endian(9, 4) + "O" + big_endian(2, 2) + text_field("7") + "n" + "N" +
                big_endian(2, 2) + text_field("8") + "u");
}

std::string relation_message() {
  const std::string type(8, '\xFF');
  return framed("R" + big_endian(9, 4) + "public\0users\0d"s + big_endian(2, 2) + "\1id\0"s + type +
                "\0name\0"s + type);
}

std::string truncate_message() {
  return framed("T" + big_endian(2, 4) + "\1" + big_endian(9, 4) + big_endian(0xF0000001, 4));
}

TEST(Messages, BeginCarriesTheXidAndCommitItsEnd) {
  const std::string begin = "B" + std::string(16, '\2') + big_endian(0xFFFFFFF0, 4);
  EXPECT_EQ(std::get<Begin>(decode(framed(begin))).xid, 0xFFFFFFF0);
  const std::string commit =
      "C\0"s + big_endian(0x100000000, 8) + big_endian(0x100000030, 8) + big_endian(5, 8);
  EXPECT_EQ(std::get<Commit>(decode(framed(commit))).end, 0x100000030);
}

TEST(Messages, AKeepaliveCarriesItsPosition) {
  EXPECT_EQ(std::get<Keepalive>(decode("k" + big_endian(77, 8) + big_endian(5, 8) + "\1")).sent,
            77);
}

TEST(Messages, ARelationNamesItsColumnsAndItsIdentity) {
  const auto relation = std::get<Relation>(decode(relation_message()));
  EXPECT_EQ(relation.id, 9);
  ASSERT_EQ(relation.columns.size(), 2);
  EXPECT_EQ(relation.columns[0].name, "id");
  EXPECT_TRUE(relation.columns[0].in_identity);
  EXPECT_EQ(relation.columns[1].name, "name");
  EXPECT_FALSE(relation.columns[1].in_identity);
}

TEST(Messages, AnUnchangedValueIsNotNull) {
  const std::string bytes = update_message();
  const auto change = std::get<RowChange>(decode(bytes));
  EXPECT_EQ(change.kind, RowChange::Kind::update);
  EXPECT_EQ(change.before->at(0).text, "7");
  EXPECT_EQ(change.before->at(1).kind, Field::Kind::null);
  EXPECT_EQ(change.after->at(0).text, "8");
  EXPECT_EQ(change.after->at(1).kind, Field::Kind::unchanged);
}

TEST(Messages, ATruncateListsItsTables) {
  EXPECT_EQ(std::get<Truncate>(decode(truncate_message())).relations,
            (std::vector<RelationId>{9, 0xF0000001}));
}

TEST(Messages, EveryCutIsRefused) {
  for (const std::string& whole : {update_message(), relation_message(), truncate_message()}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THROW((void)decode(whole.substr(0, size)), source::Error) << size;
    }
  }
}

TEST(Messages, WhatIsNotUnderstoodIsRefusedRatherThanPassedOver) {
  const std::string row = big_endian(9, 4) + "N" + big_endian(1, 2);
  for (const std::string& bytes :
       {"x"s, framed("S"), framed("I" + row + "b"), framed("D" + row + "n"),
        framed("I" + row + "t" + big_endian(0xFFFFFFFF, 4))}) {
    EXPECT_THROW((void)decode(bytes), source::Error);
  }
  EXPECT_TRUE(std::holds_alternative<Irrelevant>(decode(framed("Y"))));
}

TEST(Messages, AStatusCountsTimeFromTheYear2000) {
  const std::string position = big_endian(0x16B374D848, 8);
  EXPECT_EQ(encode_status(0x16B374D848, 946'684'800'000'005),
            "r" + position + position + position + big_endian(5, 8) + "\1");
}

}  // namespace
}  // namespace leasehold::follow::postgres
