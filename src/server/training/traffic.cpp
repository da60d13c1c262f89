#include "server/training/traffic.h"

#include <array>
#include <vector>

#include "protocol/memcached/packet.h"

namespace leasehold::training {
namespace {

using memcached::Opcode;

std::string big_endian(std::uint64_t number, std::size_t bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> 8 * bytes);
  return text;
}

std::string packet(Opcode opcode, const std::string& extras = "", const std::string& key = "",
                   const std::string& value = "") {
  return std::string{memcached::kRequestMagic, static_cast<char>(opcode)} +
         big_endian(key.size(), 2) + big_endian(extras.size(), 1) + big_endian(0, 3) +
         big_endian(extras.size() + key.size() + value.size(), 4) + std::string(12, '\0') + extras +
         key + value;
}

// The rest of a storage command, from its length on.
std::string body(const std::string& value, const std::string& flags = "") {
  return ' ' + std::to_string(value.size()) + flags + "\r\n" + value + "\r\n";
}

std::string resp(const std::vector<std::string>& words) {
  std::string bytes = '*' + std::to_string(words.size()) + "\r\n";
  for (const std::string& word : words)
    bytes += '$' + std::to_string(word.size()) + "\r\n" + word + "\r\n";
  return bytes;
}

}  // namespace

std::string Traffic::key() {
  constexpr std::array kPrefixes{"user:", ":1:product:", "session:", "app:views/articles/index-"};
  const std::size_t number = below(below(8) == 0 ? 40'000 : 2000);
  return kPrefixes.at(number % kPrefixes.size()) + std::to_string(number * 7919);
}

std::string Traffic::counter_key() { return "rate:" + std::to_string(below(50)); }

std::string Traffic::value() {
  const std::size_t longest = below(20) == 0 ? 6000 : below(4) == 0 ? 900 : 250;
  std::string bytes(1 + below(longest), 'v');
  return bytes;
}

std::string Traffic::exptime() {
  constexpr std::array kExptimes{"0", "0", "1", "300", "86400"};
  return kExptimes.at(below(kExptimes.size()));
}

void Traffic::text(std::string& out) {
  const std::size_t roll = below(100);
  if (roll < 64) {
    out += "get " + key() + "\r\n";
  } else if (roll < 68) {
    out += below(4) == 0 ? "gets" : "get";
    for (std::size_t keys = 2 + below(12); keys > 0; --keys) out += ' ' + key();
    out += "\r\n";
  } else if (roll < 88) {
    out += "set " + key() + ' ' + std::to_string(below(3)) + ' ' + exptime() + body(value());
  } else if (roll < 91) {
    out += "delete " + key() + "\r\n";
  } else if (roll < 93) {
    out += "add " + key() + " 0 " + exptime() + body(value());
  } else if (roll < 97) {
    out += below(5) == 0 ? "add " + counter_key() + " 0 60" + body("0")
                         : "incr " + counter_key() + " 1\r\n";
  } else if (roll < 99) {
    out += below(2) == 0 ? "touch " + key() + " 600\r\n" : "gat 600 " + key() + "\r\n";
  } else {
    out += below(2) == 0 ? "append " + key() + " 0 0" + body("more")
                         : "cas " + key() + " 0 0" + body(value(), " 7");
  }
}

void Traffic::meta(std::string& out) {
  const std::size_t roll = below(1000);
  if (roll < 400) {
    out += "mg " + key() + (below(2) == 0 ? " v f\r\n" : " v f c t\r\n");
  } else if (roll < 780) {
    out += "mg " + key() + (below(4) == 0 ? " k v f w0 a500\r\n" : " k v f w0\r\n");
  } else if (roll < 800) {
    out += "mg " + key() + " k c v N30\r\n";
  } else if (roll < 930) {
    out += "ms " + key() + body(value(), " F1 T" + exptime());
  } else if (roll < 975) {
    out += "md " + key() + (below(4) == 0 ? " V1\r\n" : "\r\n");
  } else if (roll < 999 || below(20) != 0) {
    out += "ma " + counter_key() + " N60 v\r\n";
  } else {
    out += "md " + key().substr(0, 8) + "0 g\r\n";
  }
}

void Traffic::binary(std::string& out) {
  const std::size_t roll = below(100);
  if (roll < 75) {
    out += packet(below(4) == 0 ? Opcode::get_with_key : Opcode::get, "", key());
  } else if (roll < 94) {
    out += packet(Opcode::set, big_endian(1, 4) + big_endian(300, 4), key(), value());
  } else if (roll < 97) {
    out += packet(Opcode::remove, "", key());
  } else {
    out += packet(Opcode::increment, big_endian(1, 8) + std::string(12, '\0'), counter_key());
  }
}

void Traffic::redis(std::string& out) {
  const std::size_t roll = below(100);
  if (roll < 56) {
    out += resp({below(4) == 0 ? "get" : "GET", key()});
  } else if (roll < 64) {
    const std::string leased = key();  // The ECHO tells fill_redis() whose token follows.
    out += resp({"ECHO", leased}) + resp({"LEASE.GET", leased, "STALE", "500"});
  } else if (roll < 68) {
    std::vector<std::string> words{"MGET"};
    for (std::size_t keys = 1 + below(12); keys > 0; --keys) words.push_back(key());
    out += resp(words);
  } else if (roll < 76) {
    out += resp({"SET", key(), value()});
  } else if (roll < 86) {
    out += below(3) == 0 ? resp({"SETEX", key(), "300", value()})
                         : resp({"SET", key(), value(), "EX", "300"});
  } else if (roll < 88) {
    out += resp({"SET", key(), value(), "NX", "PX", "1000"});
  } else if (roll < 92) {
    out += resp({below(2) == 0 ? "DEL" : "UNLINK", key()});
  } else if (roll < 95) {
    out += resp({"INCRBY", counter_key(), "1"});
  } else if (roll < 99) {
    out += below(2) == 0 ? resp({"EXISTS", key()}) : resp({"EXPIRE", key(), "600"});
  } else {
    const std::string first = key();
    out += resp({"MULTI"}) + resp({"MSET", first, value(), key(), value()}) +
           resp({"EXPIRE", first, "300"}) + resp({"EXEC"});
  }
}

void Traffic::fill_redis(std::string_view replies, std::string& out) {
  constexpr std::string_view kGranted = "\r\n*4\r\n$5\r\nlease\r\n$-1\r\n";
  for (std::size_t at = 0; (at = replies.find(kGranted)) != std::string_view::npos;) {
    const std::size_t key_at = replies.rfind('\n', at) + 1;
    const std::string leased{replies.substr(key_at, at - key_at)};
    replies.remove_prefix(replies.find('\n', at + kGranted.size()) + 1);
    const std::string token{replies.substr(0, replies.find('\r'))};
    out += resp({"LEASE.SET", leased, token, value(), "EX", "300"});
  }
}

void Traffic::large(std::string& out) {
  const std::string page = "page:" + std::to_string(below(10));
  out += "set " + page + " 0 0" + body(std::string(16'000 + below(300'000), 'v'));
  out += "get " + page + "\r\n";
}

void Traffic::fill(std::string_view replies, std::string& out) {
  for (std::size_t end = 0; (end = replies.find(" W\r\n")) != std::string_view::npos;) {
    const std::size_t begin = replies.rfind('\n', end) + 1;
    const std::string_view line = replies.substr(begin, end + 1 - begin);
    const auto flag = [&](const char* letter) {
      const std::size_t at = line.find(letter) + 2;
      return std::string{line.substr(at, line.find(' ', at) - at)};
    };
    out += "ms " + flag(" k") + body(value(), " V1 T300 C" + flag(" c"));
    replies.remove_prefix(end + 4);
  }
}

Terminator terminator(Wire wire) {
  if (wire == Wire::redis) return {resp({"PING"}), "+PONG\r\n"};
  if (wire == Wire::text) return {"mn\r\n", "MN\r\n"};
  const std::string request = packet(Opcode::noop);
  return {request, memcached::kResponseMagic + request.substr(1)};
}

}  // namespace leasehold::training
