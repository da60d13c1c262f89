#include "client/connections/random.h"

#include <openssl/rand.h>

#include "leasehold/error.h"

namespace leasehold::client {

std::uint64_t random_bits() {
  std::uint64_t bits = 0;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(&bits), sizeof bits) != 1) {
    throw Error{"OpenSSL has no random bytes"};
  }
  return bits;
}

std::string random_text() {
  std::string text;
  for (std::uint64_t bits = random_bits(); text.size() < kRandomTextBytes; bits >>= 4) {
    text += "0123456789abcdef"[bits % 16];
  }
  return text;
}

}  // namespace leasehold::client
