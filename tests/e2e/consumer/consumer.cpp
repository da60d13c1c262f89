#include <leasehold/client.h>

#include <cstdio>

int main(int, char** arguments) {
  leasehold::client::Client cache{{.servers = {arguments[1]}}};
  for (const char* name : {"Ana", "Ben"}) {
    std::puts(cache.get("user:7", [&] { return std::string(name); }).value->c_str());
  }
}
