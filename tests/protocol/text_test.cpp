#include "expect.h"

namespace leasehold::memcached::test {
namespace {

TEST(Text, Reads) {
  expect("get k\r\n", kHit, "get k;", "VALUE k 5 2\r\n42\r\nEND\r\n");
  expect("get k\r\nget k\n  get  k  \r\n", kMiss, "get k;get k;get k;", "END\r\nEND\r\nEND\r\n");
  expect("gets a a\r\n", kHit, "get a many;get a many;",
         "VALUE a 5 2 9\r\n42\r\nVALUE a 5 2 9\r\n42\r\nEND\r\n");
  expect("gat 7 a b \ngats -1 c\r\nget d\r\n", kMiss,
         "get a T7 many;get b T7 many;get c T-1;get d;", "END\r\nEND\r\nEND\r\n");
  expect("get \x01\xff\ta\r\r\n", kMiss, "get \x01\xff\ta\r;", "END\r\n");
  expect("get\r\nget \r\ngat 1\r\ngat x k\r\n", kMiss, "",
         kBadLine + kBadLine + "END\r\nCLIENT_ERROR invalid exptime argument\r\n");
}

TEST(Text, AReadOfManyKeysHasNoLengthLimit) {
  std::string line = "get";
  std::string asked;
  for (char letter = 'a'; letter < 'k'; ++letter) {
    line += " " + std::string(kMaxMemcachedKeyBytes, letter);
    asked += "get " + std::string(kMaxMemcachedKeyBytes, letter) + " many;";
  }
  expect(line + "\r\nmn\r\n", kMiss, asked, "END\r\nMN\r\n");
}

TEST(Text, AReadMayHaveAnyNumberOfSpaces) {
  for (std::size_t count = kMaxLineBytes - 7; count <= kMaxLineBytes; ++count) {
    const std::string spaces(count, ' ');
    expect("get" + spaces + "k\r\n", kMiss, "get k;", "END\r\n");
    expect(joined({"gat 5", spaces, "a", spaces, "b\n"}), kMiss, "get a T5 many;get b T5 many;",
           "END\r\n");
    expect("gets a b" + spaces + "\r\nmn\r\n", kMiss, "get a many;get b many;", "END\r\nMN\r\n");
    expect("get" + spaces + "\r\nmn\r\n", kMiss, "", kBadLine + "MN\r\n");
  }
}

TEST(Text, OtherLongLinesCloseTheConnection) {
  const std::string spaces(kMaxLineBytes, ' ');
  expect("mn" + spaces.substr(4) + "\r\n", kMiss, "", "MN\r\n");
  expect("mn" + spaces.substr(3) + "\r\n", kMiss, "close;", "CLIENT_ERROR line too long\r\n");
  expect("gat" + spaces + "1 k\r\n", kMiss, "close;", "CLIENT_ERROR line too long\r\n");
  expect(spaces.substr(3) + "gets k\r\n", kMiss, "close;", "CLIENT_ERROR line too long\r\n");
}

TEST(Text, KeysEndAt250Bytes) {
  const std::string key(kMaxMemcachedKeyBytes, 'k');
  expect("get " + key + "\r\n", kMiss, "get " + key + ";", "END\r\n");
  expect("get a " + key + "k b\r\nmn\r\n", kMiss, "", kBadLine + "MN\r\n");
  expect("set " + key + "k 0 0 2\r\nmn\r\nmn\r\n", kMiss, "", kBadLine + "MN\r\n");
  expect("delete " + key + "k\r\n", kMiss, "", kBadLine);
}

TEST(Text, Stores) {
  expect("set k 1 2 4\r\n\r\n\r\n\r\n", kHit, "set k=\r\n\r\n F1 T2;", "STORED\r\n");
  expect("add k 0 0 0\r\n\r\nreplace k 0 0 1 noreply\r\nv\r\n", kNotStored,
         "add k F0 T0;replace k=v F0 T0;", "NOT_STORED\r\n");
  expect("append k 0 0 1\nv\r\nprepend k 0 0 1\r\nv\r\n", kMiss,
         "append k=v F0 T0;prepend k=v F0 T0;", "NOT_STORED\r\nNOT_STORED\r\n");
  expect("cas k 0 0 1 8\r\nv\r\n", kMismatch, "set k=v F0 T0 C8;", "EXISTS\r\n");
  expect("cas k 0 0 1 0\r\nv\r\n", kMiss, "set k=v F0 T0 C0;", "NOT_FOUND\r\n");
  expect("set k 0 0 1\r\nv\r\n", {.status = Status::out_of_memory}, "set k=v F0 T0;",
         "SERVER_ERROR out of memory storing object\r\n");
}

TEST(Text, AFailedStoreReachesTheCacheAndItsBodyIsNoCommand) {
  const std::string largest(1024 - 59 - 1, 'v');
  expect("set k 0 0 964\r\n" + largest + "\r\n", kHit, "set k=" + largest + " F0 T0;",
         "STORED\r\n");
  expect("set k 0 0 965\r\n" + largest + "v\r\nmn\r\n", kMiss, "set k F0 T0 failed;",
         "SERVER_ERROR object too large for cache\r\nMN\r\n");
  expect("set k x 0 9\r\nflush_all\r\nmn\r\n", kMiss, "set k T0 failed;", kBadLine + "MN\r\n");
  expect("set k x 0 2 noreply\r\nmn\r\n", kMiss, "set k T0 failed;", "");
  expect("cas k 0 0 2 x\r\nmn\r\n", kMiss, "set k F0 T0 C0 failed;", kBadLine);
  expect("set k 0 0 1\r\nvvvmn\r\n", kMiss, "set k F0 T0 failed;",
         "CLIENT_ERROR bad data chunk\r\nMN\r\n");
  expect("set k 0 0 -1\r\nmn\r\n", kMiss, "set k F0 T0 failed;", kBadLine + "MN\r\n");
  expect("set k 0 0\r\n", kMiss, "set k F0 T0 failed;", kBadLine);
  expect("set k 0 0 4294967297\r\nmn\r\n", kMiss, "set k F0 T0 failed;close;", kBadLine);
}

TEST(Text, AStoreCutShortFails) {
  expect("set k 0 0 5\r\nva", kMiss, "set k F0 T0 failed;", "");
  expect("set k 0 0 5", kMiss, "", "");
}

TEST(Text, ChangesInPlace) {
  expect("incr k 18446744073709551615\r\ndecr k 1 noreply\r\n", kHit,
         "incr k D18446744073709551615;decr k;", "42\r\n");
  expect("incr k 18446744073709551616\r\nincr k\r\n", kHit, "",
         "CLIENT_ERROR invalid numeric delta argument\r\n" + kBadLine);
  expect("incr k 1\r\n", {.status = Status::not_numeric}, "incr k;",
         "CLIENT_ERROR cannot increment or decrement non-numeric value\r\n");
  expect("touch k 4294967295\r\n", kHit, "touch k T-1;", "TOUCHED\r\n");
  expect("delete k\r\ndelete k 5\r\ndelete k 0 noreply\r\ndelete noreply\r\n", kMiss,
         "remove k;remove k;remove k;remove noreply;", "NOT_FOUND\r\nNOT_FOUND\r\nNOT_FOUND\r\n");
}

TEST(Text, TooFewOrTooManyWordsAreAClientError) {
  for (const std::string line :
       {"", "x", "gat", "mg", "md", "ma", "me", "incr k", "touch k", "delete", "metaget",
        "delete my key is long", "incr k 1 2 3", "flush_all 0 1 2"}) {
    expect(line + "\r\nmn\r\n", kHit, "", kBadLine + "MN\r\n");
  }
  expect("flush_all noreply 60\r\n", kHit, "", "CLIENT_ERROR invalid exptime argument\r\n");
}

TEST(Text, Administration) {
  expect("version\r\nGET k\r\nshutdown\r\nquit\r\nmn\r\n", kMiss, "close;",
         "VERSION 1.6.45\r\nERROR\r\nSERVER_ERROR: shutdown not enabled\r\n");
  expect("stats \r\nstats unknown\r\nstats reset\r\n", kMiss, "stats;stats unknown;reset;",
         "STAT pid 7\r\nEND\r\nERROR\r\nRESET\r\n");
  expect("flush_all\r\nflush_all noreply\r\nflush_all 5 noreply\r\nflush_all x\r\n", kMiss,
         "flush 0;flush 0;flush 5;", "OK\r\nCLIENT_ERROR invalid exptime argument\r\n");
  expect("verbosity 2\r\nverbosity\r\nverbosity noreply\r\nrefresh_certs\r\n", kMiss,
         "verbose 2;certificates;", "OK\r\n" + kBadLine + "OK\r\n");
  expect("cache_memlimit 8\r\ncache_memlimit 7\r\n", kMiss, "limit 8;",
         "OK\r\nMEMLIMIT_TOO_SMALL cannot set maxbytes to less than 8m\r\n");
  expect("slabs automove ratio 0.8\r\nlru_crawler crawl 1,2\r\nslabs automove on\r\n", kMiss, "",
         "OK\r\nOK\r\n" + kBadLine);
  expect("POST / HTTP/1.1\r\nflush_all\r\n", kMiss, "close;", "");
}

TEST(Text, ListingsEscapeKeys) {
  const std::string listing = "key=a%20b exp=-1 la=0 cas=9 fetch=no cls=1 size=20 flags=0\nEND\r\n";
  expect("lru_crawler metadump all\r\nlru_crawler metadump 2,1\r\n", kMiss, "metadump;metadump;",
         listing + listing);
  expect("lru_crawler metadump 2\r\nlru_crawler metadump x\r\n", kMiss, "",
         "END\r\nBADCLASS invalid class id\r\n");
  expect("lru_crawler sample 3 user:\r\n", kMiss, "sample 3 user:;", listing);
  expect("lru_crawler sample 100000\r\n", kMiss, "sample 1000;", listing);
  expect("lru_crawler mgdump hash\r\nlru_crawler mgdump 2\r\n", kMiss, "mgdump;",
         "OK\r\nmg YSBi b\r\nEN\r\nOK\r\nEN\r\n");
  expect("stats cachedump 1 5\r\nstats cachedump 2 0\r\n", kMiss, "dump 5;",
         "ITEM a%20b [2 b; 0 s]\r\nEND\r\nEND\r\n");
}

TEST(Text, NothingIsServedBeforeLogin) {
  const std::string refused = "CLIENT_ERROR authentication failure\r\n";
  expect("get k\r\nset k 0 0 5\r\nann x\r\nset k 0 0 15\r\nann open sesame\r\nget k\r\n", kMiss,
         "bad-login;login;get k;",
         "CLIENT_ERROR unauthenticated\r\n" + refused + "STORED\r\nEND\r\n", kWithLogin);
  expect("set k 0 0 99999\r\nget k\r\n", kMiss, "bad-login;", refused, kWithLogin);
  expect("set k 0 0 5\r\nan", kMiss, "", "", kWithLogin);
}

TEST(Mcrouter, FourAnswers) {
  const auto answers = [](const Result& result, const std::string& sent) {
    expect("lease-get k\r\n", result, "mcrouter:get k;", sent + "\r\nEND\r\n");
  };
  answers(kHit, "VALUE k 5 2\r\n42");
  answers(kLease, "LVALUE k 77 0 0\r\n");
  answers(kWait, "LVALUE k 1 0 0\r\n");
  answers(with(kHit, {&Result::stale, &Result::busy}), "LVALUE k 1 5 2\r\n42");
  answers(with(kHit, {&Result::stale, &Result::granted}), "LVALUE k 9 5 2\r\n42");
}

TEST(Mcrouter, FillsAndMetaget) {
  const std::string fill = "lease-set k 77 4294967299 0 1\r\nv\r\n";
  expect(fill, kHit, "mcrouter:set k=v F3 T0 C77;", "STORED\r\n");
  expect(fill, kMismatch, "mcrouter:set k=v F3 T0 C77;", "NOT_STORED\r\n");
  expect(fill, kMiss, "mcrouter:set k=v F3 T0 C77;", "NOT_STORED\r\n");
  expect("metaget k\r\n", kHit, "mcrouter:peek k;",
         "META k age: unknown; exptime: 1060; from: unknown\r\nEND\r\n");
  expect("metaget k\r\n", kMiss, "mcrouter:peek k;", "END\r\n");
}

}  // namespace
}  // namespace leasehold::memcached::test
