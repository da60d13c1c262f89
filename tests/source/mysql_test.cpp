#include <gmock/gmock.h>

#include "source/mysql_url.h"
#include "source/placeholders.h"

namespace leasehold::source {
namespace {

TEST(MysqlUrl, ReadsEachPartWithItsEscapes) {
  const MysqlUrl url = MysqlUrl::parse("mysql://a%40b:p:%2F@[::1]:3307/my%20shop?sslCa=/ca.pem");
  EXPECT_EQ(std::tie(url.user, url.password, url.host, url.port, url.database, url.tls_ca),
            std::tuple("a@b", "p:/", "::1", 3307, "my shop", "/ca.pem"));
  EXPECT_EQ(url.tls, MysqlUrl::Tls::verify_identity);
}

TEST(MysqlUrl, TellsAnEmptyPasswordFromNone) {
  EXPECT_EQ(MysqlUrl::parse("mysql://ana:@db").password, "");
  EXPECT_EQ(MysqlUrl::parse("mysql://ana@db/shop").password, std::nullopt);
}

TEST(Placeholders, AreOnlyWholeWordsOutsideQuotesAndComments) {
  const Placeholders found(
      "select $2, a$1, '$1''?', `$1`, \"\\\"$1\" /* $1 */ --$1 /*! $10 */ # $1", true);
  EXPECT_EQ(found.with_question_marks(),
            "select ?, a$1, '$1''?', `$1`, \"\\\"$1\" /* $1 */ --? /*! ? */ # $1");
  EXPECT_THAT(found.parameters(), ::testing::ElementsAre(1, 0, 9));
}

TEST(Placeholders, FollowTheSessionsRuleForBackslashes) {
  EXPECT_EQ(Placeholders("select '\\', $1", false).with_question_marks(), "select '\\', ?");
}

}  // namespace
}  // namespace leasehold::source
