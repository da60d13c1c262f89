#include "source/database.h"

#include <gmock/gmock.h>

namespace leasehold::source {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::unique_ptr<Database> in_memory(Duration timeout = std::chrono::seconds{10}) {
  return open("sqlite::memory:", {.access = Access::read_write, .timeout = timeout});
}

template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Sqlite, BindsParametersByNumberAndAsText) {
  EXPECT_EQ(in_memory()->query("select $2, $1, $2", {"'; drop table x; --", "two"}),
            (Rows{{"two", "'; drop table x; --", "two"}}));
}

TEST(Sqlite, TellsNullFromEmptyAndKeepsBytes) {
  EXPECT_EQ(in_memory()->query("select null, '', x'610062', 7;"),
            (Rows{{std::nullopt, "", std::string("a\0b", 3), "7"}}));
}

TEST(Sqlite, NamesWhatIsWrongWithAStatement) {
  const auto database = in_memory();
  const auto error = [&](const char* sql) {
    return error_of([&] { database->query(sql, {"one"}); });
  };
  EXPECT_THAT(error("select * from absent"), HasSubstr("no such table: absent"));
  EXPECT_THAT(error("select $2"), HasSubstr("no value for the parameter $2"));
  EXPECT_THAT(error("select 1; select 2"), HasSubstr("exactly one statement"));
  EXPECT_THAT(error(""), HasSubstr("exactly one statement"));
}

TEST(Sqlite, StopsAnEndlessStatementAndCarriesOn) {
  const auto database = in_memory(Duration{20});
  EXPECT_THROW(
      database->query(
          "with recursive n(i) as (select 1 union all select i from n) select max(i) from n"),
      Unavailable);
  EXPECT_EQ(database->query("select 1"), Rows{{"1"}});
}

TEST(Sqlite, ReadingNeitherCreatesNorChangesAFile) {
  const std::string url = "sqlite://" + ::testing::TempDir() + "leasehold-absent.db";
  EXPECT_THAT(error_of([&] { return open(url); }),
              HasSubstr("leasehold-absent.db: unable to open"));
  EXPECT_THAT(error_of([] { open("sqlite::memory:")->query("create table t (i)"); }),
              HasSubstr("readonly"));
}

TEST(Url, RedactionKeepsOnlyUserHostAndDatabase) {
  EXPECT_EQ(redact("postgresql://ana:s3cret@db:5432/shop"), "postgresql://ana@db:5432/shop");
  EXPECT_EQ(redact("postgres://db/shop?password=s3cret"), "postgres://db/shop");
  EXPECT_EQ(redact("postgres://ana:s3@cr/et@db/shop"), "postgres://ana@db/shop");
  EXPECT_EQ(redact("postgres://db/shop?password=s3@cret"), "postgres://...");
  EXPECT_EQ(redact("sqlite:/srv/shop.db"), "sqlite:/srv/shop.db");
}

TEST(Url, NoErrorHoldsThePassword) {
  for (const auto& [url, cause] : std::vector<std::pair<std::string, std::string>>{
           {"oracle://ana:s3cret@localhost/shop", "must be postgresql://"},
           {"mysql://ana:s3cret/x@localhost/shop", "%2F"},
           {"mysql://ana:x@s3cret@localhost/shop", "%40"},
           {"mysql://ana:s3cret/shop", "port"},
           {"mysql://localhost/shop?password=s3cret", "parameters can be"},
           {"mysql://localhost/shop?ssl-mode=s3cret", "ssl-mode is one of"},
           {"MySQL://ana:x?s3cret@/shop?socket=/nonexistent", "/nonexistent"},
           {"host=localhost password=s3cret", "must be postgresql://"},
           {"postgresql://ana:s3cret/x@localhost/shop", "%2F"},
           {"postgresql://ana:x@s3cret@localhost/shop", "%40"},
           {"postgresql://ana:s3cret%zz@localhost/shop", "percent-encoded"},
           {"postgresql://ana:s3cret@[::1/shop", "IPv6"},
           {"PostgreSQL://ana:s3cret@/shop?host=/nonexistent", "No such file"}}) {
    EXPECT_THAT(error_of([&url = url] { return open(url); }),
                AllOf(HasSubstr(cause), Not(HasSubstr("s3cret")), Not(HasSubstr("\n"))));
  }
}

}  // namespace
}  // namespace leasehold::source
