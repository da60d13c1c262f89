#include <set>
#include <thread>

#include "protocol/memcached/execute.h"
#include "scene.h"

namespace leasehold::fake {

using Commands = Scene;

TEST_F(Commands, AFailedSetNeverLeavesTheOldValue) {
  writer.set("v1");
  EXPECT_EQ(writer.send({.op = Op::replace, .failed = true}), "too large");
  EXPECT_EQ(ana.get(), "hit v1");
  EXPECT_EQ(writer.send({.op = Op::set, .failed = true}), "too large");
  EXPECT_EQ(ana.get(), "miss");
}

TEST_F(Commands, AFillThatIsTooLargeLetsTheNextReaderTry) {
  ana.ask();
  ben.wait();
  pass(100ms);
  EXPECT_EQ(ana.meta({.op = Op::set, .failed = true, .cas = ana.token}), "too large");
  EXPECT_EQ(ben.answer(), "lease");
}

TEST_F(Commands, ArithmeticWrapsUpwardsAndStopsAtZero) {
  writer.send({.op = Op::set, .value = "18446744073709551615 ", .flags = 3, .exptime = 9});
  writer.send({.op = Op::increment, .delta = 3});
  EXPECT_EQ(writer.last.number, 2);
  writer.send({.op = Op::decrement, .delta = 5});
  EXPECT_EQ(ana.get(), "hit 0");
  EXPECT_EQ(ana.last.flags, 3);
  EXPECT_EQ(ana.last.ttl_s, 9);
  for (const char* text : {"", "-1", "1x", "18446744073709551616"}) {
    writer.set(text);
    EXPECT_EQ(writer.send({.op = Op::increment}), "not numeric") << text;
  }
}

TEST_F(Commands, AppendGrowsAValueUpToTheLimit) {
  const std::string part(400'000, 'a');
  writer.set(part);
  EXPECT_EQ(writer.send({.op = Op::prepend, .value = "<"}), "ok");
  EXPECT_EQ(writer.send({.op = Op::append, .value = part}), "ok");
  EXPECT_EQ(writer.send({.op = Op::append, .value = part}), "too large");
  ana.get();
  EXPECT_TRUE(ana.last.text == "<" + part + part);
}

TEST_F(Commands, ADelayedFlushTakesAllThatWasWrittenBeforeItsDeadline) {
  server.flush(1);
  server.flush(5);
  writer.set("v1");
  ana.ask("loading");
  pass(4999ms);
  EXPECT_EQ(ben.get(), "hit v1");
  pass(1ms);
  EXPECT_EQ(ben.get(), "miss");
  EXPECT_EQ(ana.fill_key("loading", "old"), "refused");
}

TEST_F(Commands, TheMemoryLimitHoldsAndCanBeLowered) {
  for (int key = 0; key < 600; ++key) {
    const std::string value(key % 10 == 0 ? 300'000 : 9'000, 'x');
    ASSERT_EQ(writer.send({.op = Op::set, .key = std::to_string(key), .value = value}), "ok");
    ASSERT_LE(server.cache().stats().used_bytes, 8 << 20);
  }
  EXPECT_FALSE(server.cache().set_memory_limit(1 << 20));
  ASSERT_TRUE(server.cache().set_memory_limit(4 << 20));
  pass(1s);
  EXPECT_LE(server.cache().stats().used_bytes, 4 << 20);
}

TEST_F(Commands, ASampleHasDistinctCurrentKeysOfThePrefix) {
  for (int key = 0; key < 2000; ++key) {
    writer.send({.op = Op::set, .key = (key % 2 == 0 ? "a:" : "b:") + std::to_string(key)});
  }
  std::set<std::string> keys;
  for (const ListedItem& item : server.cache().sample(50, {"a:"}, server.context())) {
    EXPECT_TRUE(item.key.starts_with("a:"));
    keys.insert(item.key);
  }
  EXPECT_EQ(keys.size(), 50);
}

TEST_F(Commands, ConcurrentAppendsAndIncrementsLoseNothing) {
  writer.set("");
  writer.send({.op = Op::set, .key = "count", .value = "0"});
  {
    std::vector<std::jthread> threads;
    for (cache::CallerId id = 100; id < 104; ++id) {
      threads.emplace_back([&, id] {
        cache::Caller caller{id, "thread"};
        cache::Context context{.now = server.context().now};
        for (int round = 0; round < 300; ++round) {
          for (const Command& command :
               {Command{.op = Op::append, .key = kKey, .value = "0123456789abcdef"},
                Command{.op = Op::increment, .key = "count"}}) {
            const Key key = server.cache().key(command.key);
            std::ignore =
                memcached::execute({server.cache(), caller, context, command, key, false});
          }
        }
      });
    }
  }
  EXPECT_EQ(ana.get("count"), "hit 1200");
  ana.get();
  EXPECT_EQ(ana.last.text.size(), 1200 * 16);
}

}  // namespace leasehold::fake
