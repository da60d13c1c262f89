#include "follow/mysql/statement.h"

#include <gmock/gmock.h>

namespace leasehold::follow::mysql {
namespace {

TEST(MysqlStatement, IsKnownByItsFirstWords) {
  using enum Statement::Kind;
  for (const auto& [text, kind] : std::vector<std::pair<std::string, Statement::Kind>>{
           {"BEGIN", begin},
           {"XA START X'61',X'',1", begin},
           {"ROLLBACK", end},
           {"ROLLBACK TO `a`", harmless},
           {"# only a comment", harmless},
           {"SET PASSWORD FOR a='x'", harmless},
           {"CREATE OR REPLACE DEFINER=a VIEW v AS SELECT 1", harmless},
           {"DROP /*!40005 TEMPORARY */ TABLE IF EXISTS t", harmless},
           {"ALTER DATABASE shop CHARACTER SET latin1", harmless},
           {"create table t (id int)", creates_table},
           {"CREATE OR REPLACE TABLE t (id int)", alters_table},
           {"/*!40000 ALTER TABLE t DISABLE KEYS */", alters_table},
           {"/*!ALTER*/ /*M!100000 ONLINE */ IGNORE TABLE t FORCE", alters_table},
           {"-- a\n/* grant */ REPAIR LOCAL TABLE t", alters_table},
           {"SET STATEMENT a='for' FOR RENAME TABLES a TO b", alters_table},
           {"TRUNCATE t", empties_table},
           {"DROP SCHEMA shop", drops_schema},
           {"SELECT `shop`.`f`()", changes_rows},
           {"WITH a AS (SELECT 1) DELETE FROM t", changes_rows},
           {"SET STATEMENT a=1", changes_rows},
           {"INSERT INTO `mysql`.`rds_history` VALUES (1)", harmless},
           {"INSERT INTO rds_history VALUES (1)", changes_rows},
           {"UPDATE t SET a = (SELECT 1 FROM mysql.rds_history)", changes_rows}}) {
    EXPECT_EQ(classify({"shop", text}).kind, kind) << text;
  }
}

TEST(MysqlStatement, MentionsAWholeNameInAnyCase) {
  EXPECT_TRUE(mentions("ALTER TABLE shop.USERS FORCE", "users"));
  EXPECT_TRUE(mentions("drop table _users_old,`users`", "users"));
  EXPECT_TRUE(mentions("/*!50001 DROP TABLE*//*!50001users*/", "users"));
  EXPECT_FALSE(mentions("drop table _users_old, users2, app_users", "users"));
  EXPECT_TRUE(mentions("truncate caf\xe9", "café"));
  EXPECT_FALSE(mentions("truncate users", "café"));
}

}  // namespace
}  // namespace leasehold::follow::mysql
