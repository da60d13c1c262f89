#include "follow/postgres/translator.h"

#include <gtest/gtest.h>

#include "source/database.h"

namespace leasehold::follow::postgres {
namespace {

class Translating : public testing::Test {
 protected:
  static constexpr RelationId kUsers = 1;
  static constexpr Field kNull{Field::Kind::null};
  static constexpr Field kUnchanged{Field::Kind::unchanged};
  static Field text(std::string_view value) { return {Field::Kind::text, value}; }

  Translating() {
    translator.cover({{kUsers, {0, 1}}, {2, {2}}, {kUnknownRelation, {1, 2}}});
    describe({{"id", true}, {"mail", true}});
  }

  void feed(const Message& message) { EXPECT_FALSE(translator.take(message)); }
  void describe(std::vector<Relation::Column> columns) {
    feed(Relation{kUsers, std::move(columns)});
  }

  static Message update(std::optional<Tuple> before, Tuple after) {
    return RowChange{RowChange::Kind::update, kUsers, std::move(before), std::move(after)};
  }
  static Message insert(Tuple row) {
    return RowChange{RowChange::Kind::insert, kUsers, std::nullopt, std::move(row)};
  }

  // What one transaction outdates: prefixes, each with a star, and then keys.
  std::string outdated_by(const std::vector<Message>& changes) {
    feed(Begin{7});
    for (const Message& change : changes) feed(change);
    const Outdated outdated = translator.take(Commit{200})->outdated;
    std::string words;
    for (const std::size_t rule : outdated.prefixes())
      words += " " + rules[rule].key.prefix() + "*";
    for (const auto& [rule, keys] : outdated.keys()) {
      for (const std::string& key : keys) words += " " + key;
    }
    return words.erase(0, 1);
  }

  std::vector<Rule> rules{Rule::parse("users=user:{id}"), Rule::parse(" users = mail:{mail} "),
                          Rule::parse("orders=order:{id}")};
  Translator translator{rules, 4, 100};
};

TEST_F(Translating, AnUpdateOutdatesTheOldKeyAndTheNew) {
  EXPECT_EQ(outdated_by({update(Tuple{text("1"), text("a")}, {text("1"), text("b")})}),
            "user:1 mail:a mail:b");
}

TEST_F(Translating, NoOldRowMeansThatTheIdentityIsUnchanged) {
  EXPECT_EQ(outdated_by({update(std::nullopt, {text("1"), text("b")})}), "user:1 mail:b");
}

TEST_F(Translating, ColumnsOutsideTheIdentityAreNotTrusted) {
  describe({{"id", true}, {"mail", false}});
  EXPECT_EQ(outdated_by({update(std::nullopt, {text("1"), text("b")})}), "mail:* user:1");
  EXPECT_EQ(outdated_by({RowChange{RowChange::Kind::remove, kUsers, Tuple{text("1"), kNull}}}),
            "mail:* user:1");
  EXPECT_EQ(outdated_by({insert({text("1"), text("b")})}), "user:1 mail:b");
}

TEST_F(Translating, AnUnchangedValueComesFromTheOldRowOrCostsThePrefix) {
  EXPECT_EQ(outdated_by({update(Tuple{text("1"), text("a")}, {text("2"), kUnchanged})}),
            "user:1 user:2 mail:a");
  EXPECT_EQ(outdated_by({update(std::nullopt, {text("1"), kUnchanged})}), "mail:* user:1");
}

TEST_F(Translating, NullHasNoKeyAndAnOverlongOneIsCutShort) {
  const std::string overlong(1000, 'x');
  EXPECT_EQ(outdated_by({insert({text("1"), kNull}), insert({text("2"), text(overlong)})}),
            "user:1 user:2 mail:" + overlong);
  Outdated outdated;
  outdated.add_key(0, std::string(5000, 'x'));
  EXPECT_EQ(outdated.keys().at(0).front().size(), 4097);
}

TEST_F(Translating, ADateIsSpelledBothWaysOrCostsThePrefix) {
  translator.cover({{kUsers, {0, 1}}}, {"German, DMY", {{1, {0}}}});
  EXPECT_EQ(outdated_by({insert({text("1"), text("2026-12-29")})}),
            "user:1 mail:2026-12-29 mail:29.12.2026");
  EXPECT_EQ(outdated_by({insert({text("1"), text("2026-12-29 10:00:00+01")})}), "mail:* user:1");
}

TEST_F(Translating, ATableUnderNoRuleIsIgnored) {
  translator.cover({{kUsers, {}}});
  EXPECT_EQ(outdated_by({insert({text("1"), text("a")}), Truncate{{kUsers}}}), "");
}

TEST_F(Translating, AMissingColumnCostsThePrefix) {
  describe({{"id", true}, {"renamed", true}});
  EXPECT_EQ(outdated_by({insert({text("1"), text("a")})}), "mail:* user:1");
}

TEST_F(Translating, ALargeTransactionGivesUpItsMostNumerousKeysFirst) {
  std::vector<Message> rows;
  for (const char* id : {"1", "2", "3", "4", "5"}) rows.push_back(insert({text(id), text("a")}));
  EXPECT_EQ(outdated_by(rows), "user:* mail:a");
}

TEST_F(Translating, TruncateOutdatesItsRulesAndAnUnknownTableThoseItMayBelongTo) {
  EXPECT_EQ(outdated_by({insert({text("1"), text("a")}), Truncate{{kUsers}}}), "user:* mail:*");
  EXPECT_EQ(outdated_by({Truncate{{99}}}), "mail:* order:*");
}

TEST_F(Translating, KeepalivesAdvanceThePositionOnlyBetweenTransactions) {
  feed(Keepalive{50});
  EXPECT_EQ(translator.position(), 100);
  feed(Keepalive{150});
  feed(Begin{7});
  feed(Keepalive{900});
  EXPECT_EQ(translator.position(), 150);
  const Transaction transaction = *translator.take(Commit{200});
  EXPECT_EQ(transaction.resume, 150);
  EXPECT_EQ(transaction.end, 200);
  EXPECT_EQ(translator.position(), 200);
}

TEST_F(Translating, MessagesOutOfOrderAreRefused) {
  EXPECT_THROW(feed(Commit{200}), source::Error);
  EXPECT_THROW(feed(insert({text("1")})), source::Error);
  feed(Begin{7});
  EXPECT_THROW(feed(Begin{8}), source::Error);
}

TEST(Rules, NeedATableAndAPrefix) {
  for (const char* text : {"user:{id}", "=user:{id}", "users=", "users={id}:user"}) {
    EXPECT_THROW((void)Rule::parse(text), std::invalid_argument) << text;
  }
  EXPECT_EQ(Rule::parse("a.b=user?id={id}").key.prefix(), "user?id=");
}

}  // namespace
}  // namespace leasehold::follow::postgres
