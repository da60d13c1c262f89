#include "load/plan.h"

#include <type_traits>

#include "shared/system.h"
#include "shared/values.h"

namespace leasehold::bench {
namespace {

void assign(Plan& plan, std::string_view argument) {
  const std::size_t equals = argument.find('=');
  const std::string_view value = argument.substr(equals + 1);
  const auto set = [&]<typename Field>(std::string_view name, Field& field) {
    if (argument.substr(0, equals) != name) return false;
    if constexpr (std::is_arithmetic_v<Field>) {
      field = number_argument<Field>(value);
    } else {
      field = value;
    }
    return true;
  };
  const bool known =
      set("port", plan.port) || set("dialect", plan.dialect) ||
      set("server_pid", plan.server_pid) || set("connections", plan.connections) ||
      set("depth", plan.depth) || set("rate", plan.rate) || set("seconds", plan.seconds) ||
      set("spin", plan.spin) || set("order", plan.order) || set("keys", plan.keys) ||
      set("first_key", plan.first_key) || set("zipf", plan.zipf) || set("trace", plan.trace) ||
      set("seed", plan.seed) || set("key_bytes", plan.key_bytes) ||
      set("value_bytes", plan.value_bytes) || set("value_spread", plan.value_spread) ||
      set("ttl", plan.ttl) || set("gets", plan.gets) || set("deletes", plan.deletes) ||
      set("keys_per_get", plan.keys_per_get) || set("fill", plan.fill);
  if (!known) throw std::invalid_argument("unknown argument " + std::string(argument));
}

void require(bool holds, const char* rule) {
  if (!holds) throw std::invalid_argument(rule);
}

}  // namespace

Plan parse_plan(std::span<char*> arguments) {
  Plan plan;
  for (const char* argument : arguments) assign(plan, argument);
  require(plan.connections && plan.depth && plan.keys && plan.keys_per_get,
          "connections, depth, keys and keys_per_get must be positive");
  require(plan.key_bytes >= id_digits && plan.value_bytes >= id_digits + plan.value_spread,
          "keys and values have at least 10 bytes");
  require(plan.gets + plan.deletes <= 100, "gets and deletes exceed 100 percent");
  require(plan.seconds > 0 || plan.order == "sequence" || plan.order == "trace",
          "a random order needs seconds");
  require(plan.keys_per_get == 1 || (plan.dialect != "leased" && plan.seconds > 0 && !plan.fill),
          "multigets are plain, timed and not filled");
  return plan;
}

}  // namespace leasehold::bench
