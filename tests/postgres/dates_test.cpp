#include "follow/postgres/dates.h"

#include <gtest/gtest.h>

namespace leasehold::follow::postgres {
namespace {

TEST(Dates, AreRespelledAsPostgresPrintsThem) {
  EXPECT_EQ(respell_date("2026-12-29", "SQL, YMD"), "12/29/2026");
  EXPECT_EQ(respell_date("0044-03-15 BC", "Postgres, MDY"), "03-15-0044 BC");
  EXPECT_EQ(respell_date("12026-12-29 10:30:00", "German, MDY"), "29.12.12026 10:30:00");
  EXPECT_EQ(respell_date("-infinity", "SQL, DMY"), "-infinity");
}

TEST(Dates, WhatNeedsMoreThanReorderingIsRefused) {
  for (const char* iso : {"2026-12-29 10:30:00-05", "[2026-12-29,)", "{2026-12-29}", "2026", ""}) {
    EXPECT_EQ(respell_date(iso, "SQL, DMY"), std::nullopt) << iso;
  }
  EXPECT_EQ(respell_date("2026-12-29 10:30:00", "Postgres, DMY"), std::nullopt);
}

}  // namespace
}  // namespace leasehold::follow::postgres
