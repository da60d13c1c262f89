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
           {"create table t (id int, `select` int comment 'select')", keeps_rows},
           {"create table t select f()", changes_rows},
           {"CREATE UNIQUE INDEX i ON t (a)", keeps_rows},
           {"ALTER TABLE t ADD KEY (a, b), DROP INDEX i, LOCK=NONE", keeps_rows},
           {"ALTER TABLE t ADD KEY (a, b), DROP `index`", alters_table},
           {"ALTER TABLE t ADD CONSTRAINT c PRIMARY KEY (a)", alters_table},
           {"ALTER TABLE t ALGORITHM=COPY, TRUNCATE PARTITION p", alters_table},
           {"ALTER IGNORE TABLE t ADD UNIQUE (a)", alters_table},
           {"ANALYZE LOCAL TABLE t", harmless},
           {"ANALYZE UPDATE t SET a = 1", changes_rows},
           {"CREATE OR REPLACE TABLE t (id int)", alters_table},
           {"/*!40000 ALTER TABLE t DISABLE KEYS */", keeps_rows},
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

TEST(MysqlStatement, TargetsOnlyTheTablesThatItChanges) {
  const auto targets = [](const char* text, const char* table = "users") {
    return classify({"shop", text}).may_target({"shop", table});
  };
  for (const char* text :
       {"ALTER TABLE IF EXISTS Shop . USERS FORCE", "drop table _users_old,`users`",
        "/*!50001 DROP TABLE*//*!50001users*/", "truncate \"users\"", "truncate .users",
        "rename table a to b, users to c", "alter table a rename as users",
        "alter table a exchange partition p with table users", "drop index i on users",
        "drop database if exists shop", "create or replace database shop"}) {
    EXPECT_TRUE(targets(text)) << text;
  }
  for (const char* text :
       {"drop table _users_old, users2, test.users", "truncate `shop-test`.users /* users */",
        "alter table a add users int comment 'users'", "create table a like users",
        "alter table a add foreign key (b) references users (id)", "drop database users"}) {
    EXPECT_FALSE(targets(text)) << text;
  }
  EXPECT_TRUE(targets("truncate `a``b`", "a`b"));
  EXPECT_TRUE(targets("truncate caf\xe9", "café"));
  EXPECT_FALSE(targets("truncate users", "café"));
}

}  // namespace
}  // namespace leasehold::follow::mysql
