#include "follow/mysql/rebuilds.h"

#include <gmock/gmock.h>

namespace leasehold::follow::mysql {
namespace {

TEST(MysqlRebuilds, CountOnlyIfTheLogUpToThemExplainsNothing) {
  const TableName logged{"shop", "logged"};
  const TableName restored{"shop", "restored"};
  Rebuilds rebuilds;
  for (const char* created : {"noon", "night"}) {
    rebuilds.observe(logged, created, 100);
    rebuilds.observe(restored, created, 100);
  }
  EXPECT_TRUE(rebuilds.take_unexplained(99).empty());
  rebuilds.explain(logged);
  EXPECT_TRUE(rebuilds.take_unexplained(100) == std::vector{restored});

  rebuilds.observe(logged, "night", 200);
  rebuilds.observe(restored, "night", 200);
  EXPECT_TRUE(rebuilds.take_unexplained(200).empty());
}

}  // namespace
}  // namespace leasehold::follow::mysql
