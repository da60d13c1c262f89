// The input is `TEMPLATE=KEY`.

#include <cstdint>
#include <cstdlib>
#include <stdexcept>

#include "source/key_template.h"

namespace leasehold::source {
namespace {

// Returns whether the key matches. If so, its parts must render as the same key.
bool round_trip(const KeyTemplate& pattern, std::string_view key) {
  const auto parts = pattern.match(key);
  if (!parts) return false;
  if (parts->size() != pattern.names().size() || !key.starts_with(pattern.prefix()) ||
      pattern.render(std::vector<std::string_view>(parts->begin(), parts->end())) != key) {
    std::abort();
  }
  return true;
}

void exercise(std::string_view input) {
  const Definition definition = split_definition(input);
  std::optional<KeyTemplate> pattern;
  try {
    pattern.emplace(definition.subject);
  } catch (const std::invalid_argument&) {
    return;
  }
  const std::string_view key = definition.meaning.value_or("");
  round_trip(*pattern, key);
  // Whatever the follower renders, the probe must recognise.
  const std::vector<std::string_view> parts(pattern->names().size(), key);
  if (!round_trip(*pattern, pattern->render(parts))) std::abort();
}

}  // namespace
}  // namespace leasehold::source

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  leasehold::source::exercise({reinterpret_cast<const char*>(data), size});
  return 0;
}
