#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "world.h"

namespace leasehold::simulation {

// A client whose keys no other request names, in a cache with room to spare. Each of them can be
// filled, and then keeps its value and its TTL: otherwise it throws Violation.
class Bystander {
 public:
  Bystander(World& world, Instant storm_ends);

  // Checks every key that it has stored.
  void check_all();

 private:
  struct Kept {
    std::string key;
    GuardMode guard = GuardMode::off;
    Instant first_named_at;
    Instant expires_at;
    std::string value = key;
  };

  void next_task();
  void fill_with_lease(const Kept& kept);
  void look_up_twice();
  void start_counter(Kept kept);
  void store(Kept kept, Command command);
  // Checks the key, and goes on doing so.
  void keep(const Kept& kept);
  // What is wrong with the key, if anything.
  [[nodiscard]] std::string fault_of(const Kept& kept);
  fake::Answer ask(const Command& command) { return ask_on(connection_, command); }
  fake::Answer ask_on(fake::Server::Connection& connection, const Command& command);

  World& world_;
  Dice& dice_;
  Instant storm_ends_;
  fake::Server::Connection connection_ = 0;
  fake::Server::Connection second_connection_ = 0;
  std::uint64_t keys_made_ = 0;
  std::vector<Kept> kept_;
};

}  // namespace leasehold::simulation
