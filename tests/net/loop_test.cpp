#include "net/loop.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <deque>
#include <functional>
#include <string>
#include <thread>

#include "net/mailbox.h"
#include "net/ring.h"

namespace leasehold::net {
namespace {

using namespace std::chrono_literals;

// A connection, and the client's end of it.
struct Link : Connection {
  explicit Link(std::array<int, 2> ends)
      : Connection(Descriptor{ends[0]}, nullptr), peer(ends[1]) {}

  void say(std::string_view bytes) const {
    ASSERT_EQ(::send(peer.get(), bytes.data(), bytes.size(), 0), bytes.size());
  }
  void listen() {
    std::array<char, 65536> buffer{};
    for (ssize_t size = 0; (size = recv(peer.get(), buffer.data(), buffer.size(), 0)) > 0;) {
      heard.append(buffer.data(), size);
    }
  }

  Descriptor peer;
  std::string heard;
};

// A loop in made-up time, which never blocks.
struct Loops : testing::TestWithParam<Backend> {
  Link& connect() {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), "socketpair");
    loop.add(*links.emplace_back(std::make_unique<Link>(ends)));
    return *links.back();
  }

  void run(const std::function<void(Link&)>& turn, int rounds = 1) {
    while (rounds-- > 0) {
      loop.wait(now);
      loop.set_time(now);
      for (Connection* connection : loop.begin_round()) turn(static_cast<Link&>(*connection));
    }
  }

  // Collects the input of each turn.
  std::function<void(Link&)> collect_into(std::string& all) {
    return [&](Link& link) {
      all += link.input();
      loop.end_turn(link, {.consumed = link.input().size()});
    };
  }

  static void no_turn(Link& /*link*/) { ADD_FAILURE() << "an unexpected turn"; }

  Doorbell doorbell;
  LoopCounters counters;
  std::deque<std::unique_ptr<Link>> links;
  Loop loop{{GetParam(), 16 << 20, 10s}, doorbell, counters};
  Time now{0};
};

TEST_P(Loops, KeepsAnUnfinishedRequestUntilEnoughHasCome) {
  Link& link = connect();
  link.say("one tw");
  run([&](Link&) { loop.end_turn(link, {.consumed = 4, .needed = 9}); });
  link.say("o th");
  run(no_turn, 2);
  EXPECT_GT(counters.buffer_bytes.get(), 0);

  link.say("ree");
  std::string all;
  run(collect_into(all), 2);
  EXPECT_EQ(all, "two three");
  EXPECT_EQ(counters.buffer_bytes.get(), 0);
}

TEST_P(Loops, ServesMoreConnectionsAtOnceThanItHasBuffers) {
  constexpr std::size_t kCount = 3 * std::size_t{Ring::kBufferCount};
  for (std::size_t index = 0; index < kCount; ++index) connect().say("x");
  std::string all;
  run(collect_into(all), 50);
  EXPECT_EQ(all, std::string(kCount, 'x'));
}

TEST_P(Loops, AShortSendIsFinishedInOrderBeforeTheNextTurn) {
  Link& link = connect();
  link.say("a");
  auto large = std::make_shared<std::string>(3 << 20, 'L');
  const std::weak_ptr<std::string> pinned = large;
  const std::string expected = "head" + *large + "tail";
  std::string tail = "tail";
  run([&](Link&) {
    loop.write(link, {"head"});
    loop.write(link, {*large, large});
    loop.write(link, {tail});
    loop.end_turn(link, {.consumed = 1});
  });
  link.say("b");
  large.reset();
  run(no_turn, 3);
  tail = "gone";
  EXPECT_FALSE(pinned.expired());

  std::string all;
  for (int round = 0; round < 1000 && all.empty(); ++round) {
    link.listen();
    run(collect_into(all));
  }
  link.listen();
  EXPECT_TRUE(link.heard == expected);
  EXPECT_EQ(all, "b");
  EXPECT_TRUE(pinned.expired());
}

TEST_P(Loops, ANewConnectionNeverGetsTheBytesOfTheLastOnItsDescriptor) {
  Link& old = connect();
  const int descriptor = old.descriptor();
  run(no_turn);
  old.say("for the old one");
  loop.remove(old);
  const Descriptor old_peer = std::move(old.peer);
  links.clear();

  Link& fresh = connect();
  ASSERT_EQ(fresh.descriptor(), descriptor);
  fresh.say("fresh");
  std::string all;
  run(collect_into(all), 3);
  EXPECT_EQ(all, "fresh");
}

TEST_P(Loops, ClosesAnIdleConnectionButNotOneThatIsHeld) {
  Link& idle = connect();
  Link& held = connect();
  held.say("wait");
  run([&](Link&) { loop.end_turn(held, {.consumed = 4, .held = true}); });
  now = 9s;
  run(no_turn);
  now = 10s;
  run([&](Link& link) { loop.remove(link); });
  EXPECT_TRUE(idle.closed());
  EXPECT_FALSE(held.closed());
}

TEST_P(Loops, AReaderThatAwaitsRoomIsClosedOnlyOnceItStopsTakingBytes) {
  Link& reader = connect();
  Link& hog = connect();
  std::array<char, 1000> bytes{};
  while (::send(reader.descriptor(), bytes.data(), bytes.size(), 0) > 0) continue;
  reader.say("a");
  run([&](Link&) { loop.end_turn(reader, {.consumed = 1, .borrows = true}); });
  hog.say("a");
  const std::string replies(9 << 20, 'r');
  run([&](Link&) {
    loop.write(hog, {replies});
    loop.end_turn(hog, {.consumed = 1});
  });
  reader.say("b");
  run([&](Link&) { EXPECT_FALSE(loop.begin_turn(reader)); });

  loop.set_application_short(true);
  while (now < 5s) {
    ASSERT_GT(recv(reader.peer.get(), bytes.data(), bytes.size(), 0), 0);
    now += 1s;
    run(no_turn);
  }
  now += Budget::kStallTimeout;
  run([](Link&) {});
  EXPECT_TRUE(reader.evicted());
}

TEST_P(Loops, MailFromAnotherThreadEndsAWaitAndOverflowIsReported) {
  Mailbox<int> mailbox(doorbell, 2);
  std::thread sender([&] {
    for (const int message : {1, 2, 3}) mailbox.post(message);
  });
  do loop.wait(kNoDeadline);
  while (!loop.rung());
  sender.join();
  const auto [messages, overflowed] = mailbox.take();
  EXPECT_EQ(messages, (std::vector{1, 2}));
  EXPECT_TRUE(overflowed);
}

INSTANTIATE_TEST_SUITE_P(Backends, Loops, testing::Values(Backend::uring, Backend::epoll));

}  // namespace
}  // namespace leasehold::net
