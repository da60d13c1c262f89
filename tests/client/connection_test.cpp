// Addresses, failures, login and TLS.

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "stand_ins.h"

namespace leasehold::client::test {
namespace {

class Folder {
 public:
  Folder() {
    if (!mkdtemp(path_.data())) throw std::runtime_error{"cannot make a folder"};
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }

  // A self-signed certificate and its key, in one file.
  [[nodiscard]] std::string certificate(const std::string& name) const {
    const std::string file = *this / name;
    int status = 0;
    waitpid(spawn({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                   "ec_paramgen_curve:prime256v1", "-noenc", "-subj", "/CN=" + name, "-addext",
                   "subjectAltName=DNS:cache.test,IP:127.0.0.1", "-keyout", file, "-out", file}),
            &status, 0);
    if (status != 0) throw std::runtime_error{"openssl failed"};
    return file;
  }

 private:
  std::string path_ = testing::TempDir() + "leasehold-XXXXXX";
};

Options through(const Relay& relay) {
  return {.servers = {relay.address()},
          .strategy = Strategy::plain,
          .timeout = kPatience,
          .retry_pause = 1ms};
}

TEST(Arguments, BadOnesAreNamedBeforeAnythingIsSent) {
  const auto refused = throws<std::invalid_argument>;
  for (const char* address :
       {"", ":1", "a:", "a:0", "a:65536", "a:1x", "::1", "[::1]1", "a b", "a,b", "http://a",
        "redis://", "a/0", "redis://a/x", "redis://a/-1", "redis://a/1/2", "redis://a/99999999999",
        "redis://:1/2", "rediss://a"}) {
    EXPECT_TRUE(refused("bad server address", [&] { Client{{.servers = {address}}}; })) << address;
  }
  EXPECT_EQ(complaint<std::invalid_argument>([] { Client{{.servers = {"redis://u:secret@a"}}}; }),
            "bad server address: give the user and password as options");
  EXPECT_FALSE(refused("secret", [] { Client{{.servers = {"redis://a/1?password=secret"}}}; }));
  EXPECT_TRUE(refused("twice", [] { Client{{.servers = {"redis://a", "redis://a:6379/0"}}}; }));
  EXPECT_TRUE(refused("no cache server", [] { Client{{.servers = {}}}; }));
  EXPECT_TRUE(refused("twice", [] { Client{{.servers = {"a", "a:11211"}}}; }));
  EXPECT_TRUE(refused("timeout", [] { Client{{.timeout = 0s}}; }));
  EXPECT_TRUE(refused("max_connections", [] { Client{{.max_connections = 0}}; }));
  EXPECT_TRUE(refused("needs a user", [] { Client{{.password = "secret"}}; }));
  EXPECT_TRUE(refused("No such file", [] { Client{{.tls = Tls{"/absent.pem"}}}; }));

  Client cache{shared(Kind::memcached).options(Strategy::meta_leases)};
  EXPECT_TRUE(refused("TTL", [&] { cache.set("k", "v", -1s); }));
  EXPECT_TRUE(refused("jitter", [&] { (void)cache.get("k", failing, {.jitter = 2}); }));
  EXPECT_TRUE(refused("one word", [&] { (void)cache.stats("\r\nflush_all"); }));
  EXPECT_TRUE(refused("token", [&] { cache.release({"k", "1\r\nflush_all"}); }));
  EXPECT_TRUE(refused("empty", [&] { cache.invalidate(""); }));
  EXPECT_TRUE(refused("limit is 250", [&] { cache.invalidate(std::string(251, 'k')); }));
  EXPECT_TRUE(refused("limit is 186", [&] { cache.invalidate(std::string(187, ' ')); }));
}

TEST(Arguments, TheLongestKeysWork) {
  const auto check = [](Kind kind, Strategy strategy, std::size_t suffix) {
    Client cache{shared(kind).options(strategy)};
    for (const std::string& key :
         {std::string(250 - suffix, 'k'), std::string(186 - suffix, ' ')}) {
      EXPECT_EQ(told(cache.get(key, giving("v1"))), "loaded v1");
      EXPECT_EQ(told(cache.get(key, failing)), "hit v1");
      EXPECT_TRUE(throws<std::invalid_argument>("too long", [&] { cache.invalidate(key + 'k'); }));
      EXPECT_EQ(is_valid_key(key + 'k'), suffix > 0);
    }
  };
  check(Kind::memcached, Strategy::meta_leases, 0);
  check(Kind::memcached, Strategy::lock_key, 5);
  check(Kind::memcached, Strategy::versioned_keys, 17);
  check(Kind::leasehold, Strategy::leases, 0);
}

TEST(Connections, UnixSockets) {
  const Folder folder;
  const Daemon daemon{Kind::redis, {"--unixsocket", folder / "socket"}};
  Client{daemon.options()}.set("k", "v1");
  Client local{{.servers = {"redis://" + folder / "socket"},
                .strategy = Strategy::plain,
                .timeout = kPatience}};
  EXPECT_EQ(local.find("k").value().value, "v1");
}

TEST(Connections, ARestartIsNoticedAndCostsNoFailure) {
  for (const Kind kind : kEveryKind) {
    Daemon daemon{kind};
    Client cache{daemon.options()};
    EXPECT_EQ(told(cache.get("k", giving("v1"))), "loaded v1");
    const std::uint64_t before = cache.restarts();
    EXPECT_EQ(cache.restarts(), before);

    daemon.stop();
    daemon.start();
    EXPECT_EQ(told(cache.get("k", giving("v2"))), "loaded v2");
    EXPECT_EQ(cache.restarts(), before + 1);

    daemon.stop();
    EXPECT_EQ(told(cache.get("k", giving("v3"))), "fallback v3");
    EXPECT_TRUE(throws<Unavailable>("cannot connect", [&] { (void)cache.restarts(); }));
    daemon.start();
    eventually([&] { return cache.get("k", giving("v4")).origin == Origin::loaded; });
    EXPECT_EQ(cache.restarts(), before + 2);
  }
}

TEST(Connections, AnAgedOneIsReplacedAndACutOneIsNoRestart) {
  for (const Kind kind : kEveryKind) {
    std::atomic<bool> cut = false;
    const Relay relay{shared(kind), [&](const std::string& reply) {
                        return cut.exchange(false) ? std::nullopt : std::optional{reply};
                      }};
    Options options = shared(kind).options();
    options.servers = {relay.address()};
    options.max_connection_age = 20ms;
    Client cache{options};
    eventually([&] { return cache.restarts() > 0 || relay.connections >= 3; });
    cut = true;
    EXPECT_THROW((void)cache.find("k"), Unavailable);
    EXPECT_EQ(cache.restarts(), 0U);
  }
}

TEST(Connections, OneToADemotedRedisIsNotUsedAgain) {
  const Daemon daemon{Kind::redis, {"--replicaof", "127.0.0.1", std::to_string(dead_port())}};
  const Relay relay{daemon};
  Client cache{{.servers = {relay.address()}, .strategy = Strategy::plain, .timeout = kPatience}};
  EXPECT_TRUE(throws<Unavailable>("READONLY", [&] { cache.invalidate("k"); }));
  EXPECT_EQ(relay.connections, 3);
}

TEST(Connections, ASilentServerCostsOneReaderItsTimeOut) {
  Relay relay{shared(Kind::memcached), [](const std::string&) { return ""; }};
  Options options = through(relay);
  options.timeout = 200ms;
  options.retry_pause = 600s;
  Strings reported;
  options.on_error = [&](const Error& error) { reported.emplace_back(error.what()); };
  Client cache{options};
  for (int i = 0; i < 3; ++i) EXPECT_EQ(told(cache.get("k", giving("v1"))), "fallback v1");
  EXPECT_EQ(reported, Strings(3, relay.address() + ": no reply: Connection timed out"));
  EXPECT_LE(relay.connections, 1);
}

TEST(Connections, ABrokenReplyIsNeverAValue) {
  for (const std::string& reply :
       Strings{"VA 2\r\nabc\r\n", "VA -1\r\n", "VA 99999999999\r\n", "VA 1 fx\r\na\r\n", "\r\n",
               "HTTP/1.1 400 Bad Request\r\n", "SERVER_ERROR out of memory\r\n",
               "ERROR Too many open connections\r\n", std::string(70'000, 'x')}) {
    const Relay relay{shared(Kind::memcached), [&](const std::string&) { return reply; }};
    EXPECT_EQ(told(Client{through(relay)}.get("k", giving("v1"))), "fallback v1");
  }
}

TEST(Connections, TheWrongKindOfServerIsNamed) {
  for (const Kind kind : {Kind::redis, Kind::leasehold_redis}) {
    const std::string redis = "127.0.0.1:" + std::to_string(shared(kind).port());
    EXPECT_TRUE(throws<Rejected>(
        "redis://", [&] { (void)Client{{.servers = {redis}, .timeout = kPatience}}.find("k"); }));
  }
  EXPECT_TRUE(throws<Rejected>("not in Redis's protocol", [&] {
    Client{{.servers = {"redis://" + shared(Kind::memcached).address()},
            .strategy = Strategy::plain,
            .timeout = kPatience}}
        .invalidate("k");
  }));
}

TEST(Connections, AMemcachedWithoutCasIsNamed) {
  const Daemon daemon{Kind::memcached, {"-C"}};
  Client leases{daemon.options(Strategy::meta_leases)};
  EXPECT_TRUE(throws<Rejected>("-C", [&] { (void)leases.get("k", giving("v1")); }));
  EXPECT_EQ(daemon.stat("curr_items"), 0);

  Client versions{daemon.options(Strategy::version_check)};
  EXPECT_EQ(told(versions.get("k", giving("v1"))), "loaded v1");
  EXPECT_TRUE(throws<Rejected>("-C", [&] { versions.invalidate("k", {.version = 2}); }));
}

TEST(Invalidations, AreRetriedUntilAcknowledgedAndThenReported) {
  std::atomic<int> to_lose = 2;
  Relay relay{shared(Kind::memcached), [&](const std::string& reply) {
                return --to_lose >= 0 ? std::nullopt : std::optional{reply};
              }};
  Client cache{through(relay)};
  cache.invalidate("k");
  EXPECT_EQ(relay.round_trips, 3);
  to_lose = 3;
  EXPECT_TRUE(
      throws<Unavailable>("not acknowledged: " + relay.address(), [&] { cache.invalidate("k"); }));
  EXPECT_EQ(relay.round_trips, 6);
}

TEST(Login, IsSentOnEveryConnectionAndARefusalIsNotHidden) {
  const Folder folder;
  std::ofstream{folder / "logins"} << "ana:secret\n";
  for (const Kind kind : kEveryKind) {
    const Daemon daemon{kind, kind == Kind::redis ? Strings{"--requirepass", "x", "--user", "ana",
                                                            "on", ">secret", "~*", "+@all"}
                                                  : Strings{"-Y", folder / "logins"}};
    Options options = daemon.options();
    const auto read = [&] { (void)Client{options}.get("k", giving("v1")); };
    EXPECT_TRUE(throws<Rejected>(daemon.address(), read));
    options.user = "ana";
    options.password = "mistyped";
    EXPECT_TRUE(throws<Rejected>(daemon.address(), read));
    EXPECT_FALSE(throws<Rejected>("mistyped", read));
    EXPECT_TRUE(throws<Rejected>("refused", [&] { Client{options}.invalidate("k"); }));
    options.password = "secret";
    Client cache{options};
    EXPECT_EQ(told(cache.get("k", giving("v1"))), "loaded v1");
    EXPECT_EQ(cache.restarts(), 0U);
  }
}

TEST(Login, AServerThatAsksForNoneDoesNotKeepThePassword) {
  Options options = shared(Kind::memcached).options();
  options.user = "ana";
  options.password = "secret";
  EXPECT_FALSE(Client{options}.find("leasehold-login"));
}

TEST(Tls, BothSidesAreVerified) {
  const Folder folder;
  const std::string server = folder.certificate("server");
  const std::string caller = folder.certificate("caller");
  const std::string files =
      "ssl_chain_cert=" + server + ",ssl_key=" + server + ",ssl_ca_cert=" + caller;
  for (const Kind kind : {Kind::memcached, Kind::leasehold, Kind::leasehold_redis}) {
    const Daemon daemon{kind, {"-Z", "-o", files, "-o", "ssl_verify_mode=2"}};
    const auto client = [&](const Tls& tls) {
      Options options = daemon.options();
      options.tls = tls;
      return Client{options};
    };
    const std::string large(300'000, 'x');
    EXPECT_EQ(client({server, caller, caller}).get("k", giving(large)).origin, Origin::loaded);
    EXPECT_TRUE(client({server, caller, caller, "cache.test"}).get("k", failing).value == large);

    const auto fails = [&](const std::string& words, const Tls& tls) {
      return throws<Unavailable>(words, [&] { (void)client(tls).find("k"); });
    };
    EXPECT_TRUE(fails("hostname mismatch", {server, caller, caller, "other.test"}));
    EXPECT_TRUE(fails("self-signed", {caller, caller, caller}));
    EXPECT_TRUE(fails(daemon.address(), {server}));
  }
}

}  // namespace
}  // namespace leasehold::client::test
