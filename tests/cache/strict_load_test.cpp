// What `pooled-strict` costs and lets through, in made-up time. docs/guard.md quotes what it
// prints.

#include <cmath>
#include <cstdio>
#include <numbers>
#include <random>

#include "scene.h"

namespace leasehold::fake {
namespace {

struct Workload {
  GuardMode guard = GuardMode::pooled_strict;
  Duration guard_wait{100};
  int peers = 1;
  int writes_a_second = 1;
};

struct Score {
  double off_database = 0;  // Percentages of the reads.
  double stale = 0;
};

// One key, read 1,000 times a second through pools that lend their latest idle connection. Writes
// come at random. Loads are log-normal, with a mean of 50 ms and a 99th percentile of 160, and 2%
// of them never fill.
class HotKey {
 public:
  explicit HotKey(const Workload& workload)
      : server_({.memory_bytes = 8 << 20},
                Policies{{.guard = workload.guard, .guard_wait = workload.guard_wait}}),
        pools_(workload.peers) {
    constexpr int kReads = 120'000;
    for (int read = 0; read < kReads; ++read) {
      if (uniform() < workload.writes_a_second / 1000.0) write();
      read_on(random_() % pools_.size());
      server_.advance(1ms);
    }
    server_.advance(1s);
    score = {100 - 100.0 * queries_ / kReads, 100.0 * stale_reads_ / kReads};
  }

  Score score;

 private:
  double uniform() { return static_cast<double>((random_() >> 11) + 1) * 0x1p-53; }

  Duration load_time() {
    constexpr double kSigma = 0.57;
    const double radius = std::sqrt(-2 * std::log(uniform()));
    const double normal = radius * std::cos(2 * std::numbers::pi * uniform());
    return Duration{std::lround(50 * std::exp(kSigma * normal - kSigma * kSigma / 2))};
  }

  void send(std::size_t peer, const Command& command, const Server::OnAnswer& on_answer) {
    std::vector<Server::Connection>& idle = pools_[peer];
    if (idle.empty()) idle.push_back(server_.connect("web" + std::to_string(peer)));
    const Server::Connection connection = idle.back();
    idle.pop_back();
    server_.send(connection, command, [=, &idle](const Answer& answer) {
      idle.push_back(connection);
      on_answer(answer);
    });
  }

  void write() {
    ++version_;
    send(random_() % pools_.size(), {.op = Op::remove, .key = kKey}, [](const Answer&) {});
  }

  void read_on(std::size_t peer) {
    send(peer, {.key = kKey}, [this, peer, needed = version_](const Answer& answer) {
      if (answer.status == Status::ok) {
        stale_reads_ += std::stoi(answer.text) < needed ? 1 : 0;
        return;
      }
      ++queries_;
      if (uniform() < 0.02) return;
      server_.after(load_time(), [this, peer, value = std::to_string(version_)] {
        send(peer, {.op = Op::set, .key = kKey, .value = value}, [](const Answer&) {});
      });
    });
  }

  Server server_;
  std::mt19937_64 random_{1};
  std::vector<std::vector<Server::Connection>> pools_;
  int version_ = 0;
  int queries_ = 0;
  int stale_reads_ = 0;
};

Score measure(const Workload& workload) {
  const Score score = HotKey{workload}.score;
  std::printf(
      "%s, guard-wait %d ms, %d peers, %d writes/s: %.1f%% off the database, %.3f%% stale\n",
      std::string{to_string(workload.guard)}.c_str(), static_cast<int>(workload.guard_wait.count()),
      workload.peers, workload.writes_a_second, score.off_database, score.stale);
  return score;
}

class HotKeyBehindPools : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Peers, HotKeyBehindPools, testing::Values(1, 20));

TEST_P(HotKeyBehindPools, AWriteASecondLeavesFewReadsStaleAndMostCached) {
  for (const Duration wait : {100ms, 0ms}) {
    const Score score = measure({.guard_wait = wait, .peers = GetParam()});
    EXPECT_LT(score.stale, 0.05);
    EXPECT_GE(score.off_database, 90);
  }
  EXPECT_GT(measure({.guard = GuardMode::pooled, .peers = GetParam()}).stale, 1);
}

TEST_P(HotKeyBehindPools, TenWritesASecondCostQueriesAndNotFreshness) {
  for (const Duration wait : {100ms, 0ms}) {
    EXPECT_LT(measure({.guard_wait = wait, .peers = GetParam(), .writes_a_second = 10}).stale, 0.5);
  }
  EXPECT_GT(measure({GuardMode::pooled, 100ms, GetParam(), 10}).stale, 10);
}

}  // namespace
}  // namespace leasehold::fake
