#include "server/log.h"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <string>

namespace leasehold::server {

void log_line(std::string_view text) {
  std::string line{text};
  std::ranges::replace_if(line, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, '?');
  std::fprintf(stderr, "leasehold-server: %s\n", line.c_str());
}

}  // namespace leasehold::server
