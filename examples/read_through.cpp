#include <leasehold/client.h>

#include <iostream>

int main(int argc, char** argv) {
  leasehold::client::Client cache{{.servers = {argc > 1 ? argv[1] : "127.0.0.1:11211"}}};
  for (int read = 1; read <= 3; ++read) {
    const auto name = cache.get("user:7", [] { return "Ana"; });  // Your query goes here.
    std::cout << *name.value << " (" << to_string(name.origin) << ")\n";
    if (read == 2) cache.invalidate("user:7");  // After each commit that changes the row.
  }
}
