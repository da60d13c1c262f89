#include "follow/mysql/coverage.h"

#include <gmock/gmock.h>

namespace leasehold::follow::mysql {
namespace {

using OnDelete = Cascade::OnDelete;

class MysqlCoverage : public ::testing::Test {
 protected:
  static TableName named(const char* name) { return {"shop", name}; }

  void refer(const char* child, const char* column, const char* parent, const char* parent_column,
             OnDelete on_delete, bool on_update) {
    schema_[named(parent)];
    schema_[named(child)].cascades.push_back(
        {{column}, named(parent), {parent_column}, on_delete, on_update});
  }

  // The changes that cost the prefix of `lines`: a table's name for a delete, or a column's.
  std::vector<std::string> costly() const {
    std::vector<std::string> changes;
    for (const auto& [name, watch] : cover(rules_, tables_, schema_, {}).tables) {
      if (!watch.on_delete.empty()) changes.push_back(name.name);
      for (const auto& [column, rules] : watch.on_update)
        changes.push_back(name.name + "." + column);
    }
    return changes;
  }

  const std::vector<Rule> rules_{Rule::parse("lines=line:{id}")};
  const std::vector<TableName> tables_{named("lines")};
  Schema schema_;
};

TEST_F(MysqlCoverage, DeletesCascadeThroughEveryLevelAndRoundACycle) {
  refer("lines", "order", "orders", "id", OnDelete::erase, false);
  refer("orders", "user", "users", "id", OnDelete::erase, true);
  refer("users", "boss", "users", "id", OnDelete::erase, false);
  EXPECT_THAT(costly(), ::testing::ElementsAre("orders", "users"));
}

TEST_F(MysqlCoverage, SettingNullGoesFurtherOnlyThroughAColumnThatIsReferredTo) {
  refer("lines", "code", "orders", "code", OnDelete::nothing, true);
  refer("orders", "user", "users", "id", OnDelete::update, true);
  refer("orders", "code", "codes", "id", OnDelete::update, true);
  EXPECT_THAT(costly(), ::testing::ElementsAre("codes", "codes.id", "orders.code"));
}

TEST_F(MysqlCoverage, ARuleIsAlteredByTheCascadesAboveItButNotByTheColumnsThere) {
  refer("lines", "order", "orders", "id", OnDelete::erase, false);
  const Schema before = schema_;
  schema_[named("orders")].columns.push_back({"note", "text"});
  EXPECT_EQ(altered_rules(tables_, before, schema_), RuleSet{});
  refer("orders", "user", "users", "id", OnDelete::erase, false);
  EXPECT_EQ(altered_rules(tables_, before, schema_), RuleSet{0});
}

}  // namespace
}  // namespace leasehold::follow::mysql
