#include "expect.h"

namespace leasehold::memcached::test {
namespace {

using namespace std::string_literals;

std::string wide(std::uint64_t number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> 8 * bytes);
  return text;
}

struct Packet {
  int opcode = 0;
  std::string extras, key, value;
  std::uint64_t cas = 0;
  int status = 0;

  [[nodiscard]] std::string bytes(char magic) const {
    const std::string body = extras + key + value;
    return magic + wide(opcode, 1) + wide(key.size(), 2) + wide(extras.size(), 1) + '\0' +
           wide(status, 2) + wide(body.size(), 4) + "OPAQ" + wide(cas, 8) + body;
  }
};

std::string in(const Packet& packet) { return packet.bytes('\x80'); }
std::string out(const Packet& packet) { return packet.bytes('\x81'); }
std::string refusal(int opcode, int status, const char* text) {
  return out({.opcode = opcode, .value = text, .status = status});
}

const std::string kFlagsAndExptime = wide(5, 4) + wide(60, 4);

TEST(Binary, Reads) {
  expect(in({0x00, "", "k"}), kHit, "get k;", out({0x00, wide(5, 4), "", "42", 9}));
  expect(in({0x0d, "", "k"}), kHit, "get k many;", out({0x0d, wide(5, 4), "k", "42", 9}));
  expect(in({0x00, "", "k"}), kMiss, "get k;", refusal(0x00, 1, "Not found"));
  expect(in({0x0c, "", "k"}), kMiss, "get k;", out({0x0c, "", "k", "", 0, 1}));
  expect(in({0x09, "", "k"}) + in({0x1e, wide(7, 4), "k"}) + in({0x0a}), kMiss,
         "get k many;get k T7 many;", out({0x0a}));
  expect(in({0x1c, wide(0xffffffff, 4), "k"}), kHit, "touch k T2147483647;",
         out({0x1c, wide(5, 4), "", "", 9}));
}

TEST(Binary, Stores) {
  expect(in({0x01, kFlagsAndExptime, "k", "v"}) + in({0x11, kFlagsAndExptime, "k", "v"}), kHit,
         "set k=v F5 T60;set k=v F5 T60;", out({.opcode = 0x01, .cas = 9}));
  expect(in({0x12, kFlagsAndExptime, "k", "v"}), kNotStored, "add k=v F5 T60;",
         refusal(0x12, 2, "Data exists for key."));
  expect(in({0x03, kFlagsAndExptime, "k", "v"}), kNotStored, "replace k=v F5 T60;",
         refusal(0x03, 1, "Not found"));
  expect(in({0x03, kFlagsAndExptime, "k", "v", 8}), kMismatch, "set k=v F5 T60 C8;",
         refusal(0x03, 2, "Data exists for key."));
  expect(in({0x0e, "", "k", "v"}), kNotStored, "append k=v;", refusal(0x0e, 5, "Not stored."));
  expect(in({0x04, "", "k", "", 8}), kHit, "remove k C8;", out({0x04}));
}

TEST(Binary, Arithmetic) {
  const std::string amounts = wide(2, 8) + wide(3, 8);
  expect(in({0x05, amounts + wide(4, 4), "k"}), kHit, "incr k N4 D2 J3;",
         out({0x05, "", "", wide(42, 8), 9}));
  expect(in({0x16, amounts + wide(0xffffffff, 4), "k"}), kMiss, "decr k D2 J3;",
         refusal(0x16, 1, "Not found"));
}

TEST(Binary, Administration) {
  expect(in({0x0b}) + in({0x18, wide(5, 4)}) + in({0x07}) + in({0x0a}), kMiss, "flush 5;close;",
         out({0x0b, "", "", "1.6.45"}) + out({0x07}));
  expect(in({0x10}) + in({0x10, "", "unknown"}) + in({0x10, "", "reset"}) + in({0x17}), kMiss,
         "stats;stats unknown;reset;close;",
         out({0x10, "", "pid", "7"}) + out({0x10}) + refusal(0x10, 1, "Not found") + out({0x10}));
}

TEST(Binary, FramingSurvivesOrTheConnectionCloses) {
  const std::string large = in({0x11, kFlagsAndExptime, "k", std::string(1000, 'v')});
  expect(large + in({0x0a}), kMiss, "set k F5 T60 failed;",
         refusal(0x11, 3, "Too large.") + out({0x0a}));
  expect(in({0x01, kFlagsAndExptime, "k", "value"}).substr(0, 35), kMiss, "set k F5 T60 failed;",
         "");
  expect(in({0x21, "", "PLAIN", "body"}) + in({0x0a}), kMiss, "",
         refusal(0x21, 0x81, "Unknown command") + out({0x0a}));
  expect(in({0x0a}) + "get k\r\n", kMiss, "close;", out({0x0a}));
  for (const Packet& packet : {Packet{0x00}, Packet{0x00, "", "k", "v"}, Packet{0x01, "", "k"},
                               Packet{0x0a, "", "k"}, Packet{0x00, "", std::string(251, 'k')}}) {
    expect(in(packet) + in({0x0a}), kMiss, "close;",
           refusal(packet.opcode, 4, "Invalid arguments"));
  }
}

TEST(Binary, NothingButVersionIsServedBeforeLogin) {
  const std::string get = in({0x09, "", "k"});
  expect(in({0x0b}) + in({0x20}) + in({0x21, "", "PLAIN", "\0ann\0open sesame"s}) + get, kMiss,
         "login;get k many;",
         out({0x0b, "", "", "1.6.45"}) + out({0x20, "", "", "PLAIN"}) +
             out({0x21, "", "", "Authenticated"}),
         kWithLogin);
  expect(in({0x21, "", "PLAIN", "\0ann\0guess"s}) + get, kMiss, "bad-login;close;",
         refusal(0x21, 0x20, "Auth failure.") + refusal(0x09, 0x20, "Auth failure."), kWithLogin);
}

TEST(Binary, AServerBoundToOneProtocolClosesTheOther) {
  expect(in({0x0a}), kMiss, "close;", "", {.wire = Wire::text});
  expect("version\r\n", kMiss, "close;", "", {.wire = Wire::binary});
  expect(in({0x0a}), kMiss, "", out({0x0a}), {.wire = Wire::binary});
}

}  // namespace
}  // namespace leasehold::memcached::test
