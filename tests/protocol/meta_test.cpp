#include "expect.h"

namespace leasehold::memcached::test {
namespace {

TEST(Meta, FlagsComeBackInTheOrderAsked) {
  const std::string read = "mg k t Oab s v k c f l h u T5 Px Ly\r\n";
  expect(read, kHit, "meta:get k T5 u;", "VA 2 t60 Oab s2 kk c9 f5 l0 h0\r\n42\r\n");
  expect(read, kMiss, "meta:get k T5 u;", "EN Oab kk\r\n");
  expect("mg k\r\nmg k v p\r\n", kHit, "meta:get k;meta:peek k;", "HD\r\nVA 2\r\n42\r\n");
  expect("mg k v C9\r\nmg k v C8\r\n", kHit, "meta:get k;meta:get k;", "HD\r\nVA 2\r\n42\r\n");
  expect("me k\r\n", kHit, "meta:peek k;", "ME k exp=60 la=0 cas=9 fetch=no cls=1 size=3\r\n");
}

TEST(Meta, FourAnswers) {
  const auto answers = [](const Result& result, std::string_view sent) {
    expect("mg k v q w50 a9 N3 R2\r\n", result, "meta:get k N3 R2 w50 a9;", sent);
  };
  answers(kHit, "VA 2\r\n42\r\n");
  answers(kLease, "EN c77 W\r\n");
  answers({.granted = true, .cas = 77, .floor = 12}, "EN c77 V12 W\r\n");
  answers(kWait, "EN Z\r\n");
  answers(with(kHit, {&Result::stale, &Result::busy}), "VA 2 Z X\r\n42\r\n");
  answers(with(kHit, {&Result::stale, &Result::granted}), "VA 2 c9 X W\r\n42\r\n");
  expect("mg k c w0 O1\r\n", kLease, "meta:get k w0;", "EN c77 O1 W\r\n");
  expect("mg k N30\r\n", with(kHit, {&Result::granted}), "meta:get k N30;", "HD W\r\n");
}

TEST(Meta, QuietHidesOnlyWhatIsExpected) {
  expect("mg k q\r\nmd k q\r\nmn\r\n", kMiss, "meta:get k;meta:remove k;", "NF\r\nMN\r\n");
  expect("ms k 1 q\r\nv\r\nma k q v\r\nmd k q m\r\n", kHit, "meta:set k=v;meta:incr k;",
         "CLIENT_ERROR invalid flag\r\n");
  expect("ma k q N0\r\n", kHit, "meta:incr k N0;", "");
}

TEST(Meta, Stores) {
  expect("ms k 1 c s T1 F2 C3 E4 V5 I\r\nv\r\n", kHit, "meta:set k=v F2 T1 C3 E4 V5 I;",
         "HD c9 s42\r\n");
  expect("ms k 1 ME C1 c\r\nv\r\nms k 1 MA N5\r\nv\r\nms k 1 MP\r\nv\r\nms k 1 MR\r\nv\r\n",
         kNotStored, "meta:add k=v;meta:append k=v N5;meta:prepend k=v;meta:replace k=v;",
         "NS c0\r\nNS\r\nNS\r\nNS\r\n");
  expect("ms k 1 MR C1 k\r\nv\r\n", kMismatch, "meta:set k=v C1;", "EX kk\r\n");
}

TEST(Meta, AFailedStoreKeepsItsKeyAndMode) {
  expect("ms aw== 2 m b ME q\r\nmn\r\nmn\r\n", kMiss, "meta:add k failed;",
         "CLIENT_ERROR invalid flag\r\nMN\r\n");
  expect("ms k 2 Cx\r\nmn\r\n", kMiss, "meta:set k C0 failed;",
         "CLIENT_ERROR bad token in command line format\r\n");
  expect("ms k 2 b\r\nmn\r\n", kMiss, "", "CLIENT_ERROR error decoding key\r\n");
  expect("ms k 2000 q\r\nmn\r\n", kMiss, "meta:set k failed;",
         "SERVER_ERROR object too large for cache\r\n");
  expect("ms k 2\r\nv", kMiss, "meta:set k failed;", "");
}

TEST(Meta, DeletesAndArithmetic) {
  expect("md k I T3 x\r\nmd k V7 d20\r\nmd k C7 r\r\nmd user: g O1\r\n", kHit,
         "meta:remove k T3 I x;meta:remove k d20 V7;meta:release k C7;meta:prefix user:;",
         "HD\r\nHD\r\nHD\r\nHD O1\r\n");
  expect("ma k M- D5 J6 N7 v t c\r\n", kHit, "meta:decr k N7 D5 J6;", "VA 2 t60 c9\r\n42\r\n");
  expect("ma k v t c k\r\n", kMiss, "meta:incr k;", "NF kk\r\n");
}

TEST(Meta, Base64Keys) {
  expect("mg YSBi b k\r\nmd YQ== k b\r\n", kMiss, "meta:get a b;meta:remove a;",
         "EN kYSBi b\r\nNF kYQ== b\r\n");
  const std::string longest(248, '/');
  expect("mg " + longest + " b\r\n", kMiss, "meta:get " + std::string(186, '\xff') + ";", "EN\r\n");
}

TEST(Meta, BadFlags) {
  const auto refuses = [](const std::string& line, const std::string& error) {
    expect(line + "\r\nmn\r\n", kHit, "", "CLIENT_ERROR " + error + "\r\nMN\r\n");
  };
  refuses("mg k v v", "duplicate flag");
  refuses("mg k m", "invalid flag");
  refuses("mg k o", "invalid flag");
  refuses("mg k 7", "invalid flag");
  refuses("mg k \xff", "bad command line format");
  refuses("md k q q", "duplicate flag");
  refuses("md k Cx", "bad token in command line format");
  refuses("mg k w4294967296", "bad token in command line format");
  refuses("mg k O" + std::string(32, 'x'), "opaque token too long");
  const std::string twenty_words = "md k c f h k l O P L q s t u v N1 R1 T1 w1 a1";
  expect(twenty_words + "\r\n", kHit, "meta:remove k T1 N1 R1 w1 a1 u;", "");
  refuses(twenty_words + " I", "options flags are too long");
  refuses("mg " + std::string(251, 'k'), "bad command line format");
  refuses("ma k MII", "invalid mode for ma M token");
  refuses("ma k MX", "invalid mode for ma M token");
  refuses("ma k D-1", "invalid or duplicate flag");
  refuses("md k r", "flag r needs a C token");
  refuses("md k g C1", "flag g takes no C token");
}

}  // namespace
}  // namespace leasehold::memcached::test
