#include "cache/transaction.h"

#include <deque>
#include <random>
#include <thread>

#include "direct.h"

namespace leasehold::cache {
namespace {

// Keys with one declaration each.
struct Batch {
  Batch(Cache& cache, const std::string& prefix, int count, Declaration::Use use,
        std::size_t bytes) {
    for (int number = 0; number < count; ++number) {
      declared.push_back(
          {cache.key(texts.emplace_back(prefix + std::to_string(number))), use, bytes});
    }
  }

  std::deque<std::string> texts;
  std::vector<Declaration> declared;
};

// False if the transaction did not begin.
bool put_all(Direct& direct, const Batch& batch, const std::string& value) {
  Transaction transaction{direct.cache, direct.caller, batch.declared, direct.context};
  if (!transaction.began()) return false;
  for (const Declaration& each : batch.declared) {
    EXPECT_TRUE(holds<Stored>(transaction.execute(each.key, Put{{.tail = value}})));
  }
  return true;
}

std::ptrdiff_t count_with(Direct& direct, const Batch& batch, const std::string& value) {
  return std::ranges::count_if(
      batch.declared, [&](const Declaration& each) { return direct.peek(each.key) == value; });
}

}  // namespace

TEST(Transactions, AreSeenWholeAndNeverDeadlock) {
  Cache cache{{.memory_bytes = 32 << 20, .threads = 4}, Policies{}, kStart};
  std::vector<std::jthread> threads;
  for (CallerId id = 1; id <= 4; ++id) {
    threads.emplace_back([&, id] {
      Direct direct{cache, id};
      Batch batch{cache, "k", 12, Declaration::Use::write, 16};
      std::mt19937 random{static_cast<unsigned>(id)};
      for (int round = 0; round < 200; ++round) {
        std::ranges::shuffle(batch.declared, random);
        ASSERT_TRUE(put_all(direct, batch, std::to_string(random())));
        Transaction reading{cache, direct.caller, batch.declared, direct.context};
        const auto read = [&](const Key& key) {
          return std::get<Hit>(reading.execute(key, Get{})).entry.value.to_string();
        };
        const std::string first = read(batch.declared.front().key);
        for (const Declaration& each : batch.declared) ASSERT_EQ(read(each.key), first);
      }
    });
  }
}

TEST(Transactions, SeeAllOfAFlushOrNone) {
  Cache cache{{.memory_bytes = 32 << 20, .threads = 4}, Policies{}, kStart};
  const Batch batch{cache, "k", 64, Declaration::Use::write, 1};
  Direct direct{cache};
  const std::jthread flusher{[&](const std::stop_token& stop) {
    for (Context context{.now = kStart}; !stop.stop_requested();) cache.flush(kStart.at, context);
  }};
  for (int round = 0; round < 100; ++round) {
    ASSERT_TRUE(put_all(direct, batch, "v"));
    Transaction reading{cache, direct.caller, batch.declared, direct.context};
    const auto present = std::ranges::count_if(batch.declared, [&](const Declaration& each) {
      return holds<Hit>(reading.execute(each.key, Peek{}));
    });
    ASSERT_TRUE(present == 0 || present == 64) << present;
  }
}

TEST(Transactions, RefuseAKeyThatTheyHaveNotLocked) {
  Cache cache{{}, Policies{}, kStart};
  Direct direct{cache};
  Transaction transaction{cache, direct.caller, {}, direct.context};
  EXPECT_THROW(std::ignore = transaction.execute(cache.key("k"), Get{}), std::logic_error);
}

TEST(Transactions, WithoutEvictionStoreAllOrNothing) {
  for (const std::size_t bytes : {100, 9000, 70'000}) {
    Cache cache{{.memory_bytes = 8 << 20, .threads = 2, .evict = false}, Policies{}, kStart};
    Direct direct{cache};
    const std::string value(bytes, 'v');
    const int count = bytes == 100 ? 2000 : 8;
    for (int number = 0;; ++number) {
      const Batch batch{cache, std::to_string(number) + ":", count, Declaration::Use::write, bytes};
      const bool stored = put_all(direct, batch, value);
      ASSERT_EQ(count_with(direct, batch, value), stored ? count : 0);
      ASSERT_LE(cache.stats().used_bytes, 8 << 20);
      if (!stored) break;
    }
    EXPECT_GT(cache.stats().used_bytes, 6 << 20) << "refused with much room left";
  }
}

TEST(Transactions, InAFullCacheKeepAllThatTheyWrite) {
  Cache cache{{.memory_bytes = 8 << 20, .threads = 2}, Policies{}, kStart};
  Direct direct{cache};
  const std::string value(3000, 'v');
  for (int number = 0; number < 20; ++number) {
    const Batch batch{cache, std::to_string(number) + ":", 500, Declaration::Use::write, 3000};
    ASSERT_TRUE(put_all(direct, batch, value));
    ASSERT_EQ(count_with(direct, batch, value), 500);
    ASSERT_LE(cache.stats().used_bytes, 8 << 20);
  }
}

TEST(Transactions, ThatCannotFitEvictNothing) {
  Cache cache{{.memory_bytes = 8 << 20, .threads = 2}, Policies{}, kStart};
  Direct direct{cache};
  direct.put(cache.key("bystander"), "v");
  EXPECT_FALSE(put_all(direct, {cache, "k", 20, Declaration::Use::write, 500'000}, ""));
  EXPECT_EQ(direct.peek(cache.key("bystander")), "v");
}

TEST(Transactions, ReserveForTheValueThatAnUpdateCopies) {
  Cache cache{{.memory_bytes = 2 << 20, .threads = 1, .evict = false}, Policies{}, kStart};
  Direct direct{cache};
  const Batch batch{cache, "k", 1, Declaration::Use::update, 1};
  const Key& key = batch.declared.front().key;
  const auto extends = [&] {
    Transaction transaction{cache, direct.caller, batch.declared, direct.context};
    const Extend request{.added = {.tail = "!"}, .max_value_bytes = 1 << 20};
    return transaction.began() && holds<Stored>(transaction.execute(key, request));
  };
  const std::string large(600'000, 'v');
  direct.put(key, large);
  EXPECT_TRUE(extends());
  ASSERT_TRUE(direct.put(cache.key("other"), large + std::string(200'000, 'v')));
  EXPECT_FALSE(extends());
  EXPECT_TRUE(direct.peek(key) == large + "!");
}

TEST(Transactions, NeverPark) {
  Cache cache{{}, Policies{}, kStart};
  Direct holder{cache, 1};
  Direct reader{cache, 2};
  const Batch batch{cache, "k", 1, Declaration::Use::read, 0};
  const Key& key = batch.declared.front().key;
  const LeaseGet patient{.options = {.may_park = true}, .longest_wait = 1s};
  ASSERT_TRUE(holds<Granted>(holder.ask(key, patient)));
  {
    Transaction transaction{cache, reader.caller, batch.declared, reader.context};
    EXPECT_TRUE(holds<Wait>(transaction.execute(key, patient)));
  }
  EXPECT_TRUE(holds<Parked>(reader.ask(key, patient)));
}

TEST(Transactions, LetNoStaleSetPastTheGuardByPushingOutItsMiss) {
  Cache cache{{}, Policies{{.guard = GuardMode::exclusive}}, kStart};
  Direct filler{cache, 1};
  Direct writer{cache, 2};
  const Key key = cache.key("row");
  ASSERT_TRUE(holds<Miss>(filler.ask(key, Get{})));
  std::ignore = writer.ask(key, Remove{});
  {
    const Batch others{cache, "k", 6000, Declaration::Use::read, 0};
    std::vector<Declaration> declared = others.declared;
    declared.push_back({key, Declaration::Use::write, 3});
    Transaction transaction{cache, filler.caller, declared, filler.context};
    for (const Declaration& each : others.declared) {
      ASSERT_TRUE(holds<Miss>(transaction.execute(each.key, Get{})));
    }
    std::ignore = transaction.execute(key, Put{{.tail = "old"}});
  }
  EXPECT_EQ(writer.peek(key), std::nullopt);
}

TEST(Transactions, CloseEveryMissThatTheyPushOut) {
  Cache cache{{}, Policies{}, kStart};
  {
    Direct direct{cache};
    const Batch batch{cache, "k", 1000, Declaration::Use::read, 0};
    Transaction transaction{cache, direct.caller, batch.declared, direct.context};
    for (const Declaration& each : batch.declared) {
      ASSERT_TRUE(holds<Miss>(transaction.execute(each.key, Get{})));
    }
  }
  EXPECT_EQ(cache.stats().leased_keys, 0);
}

}  // namespace leasehold::cache
