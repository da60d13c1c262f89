#include "wire.h"

#include "protocol/conversation.h"

namespace leasehold::memcached::test {
namespace {

// Any result may meet any request. The key chooses it, and its numbers are the widest there are.
Result arbitrary_result(const Command& command) {
  const auto choice = static_cast<unsigned char>(command.key.back());
  Result result{.status = static_cast<Status>(choice % static_cast<int>(Status::parked)),
                .granted = (choice & 8) != 0,
                .busy = (choice & 16) != 0,
                .stale = (choice & 32) != 0,
                .value = {.tail = command.key},
                .flags = UINT32_MAX,
                .cas = UINT64_MAX,
                .ttl_s = INT32_MAX,
                .idle_s = UINT32_MAX,
                .number = UINT64_MAX,
                .floor = UINT64_MAX};
  if ((choice & 128) != 0) {
    result.value.shared = std::make_shared<SharedBytes>(SharedBytes{{"two ", "pieces"}, 10});
  }
  return result;
}

void check_splits(std::string_view input, const ParserOptions& options,
                  const Conversation::Answer& answer) {
  const std::size_t cut = std::hash<std::string_view>{}(input) % (input.size() + 1);
  const std::size_t step = 1 + input.size() / 64;
  ParserOptions streaming = options;
  streaming.longest_inline_value = cut % 8;
  require(transcript_of(input, input.size(), 1, options, answer) ==
              transcript_of(input, cut % 2 == 0 ? cut : 0, step, streaming, answer),
          "splitting the input, or streaming its values, changed the outcome");
}

void check_wire(std::string_view input) {
  check_splits(input, {.max_item_bytes = 1024}, arbitrary_result);

  const bool knows_password = input.find("open sesame") != std::string_view::npos;
  check_splits(input, {.max_item_bytes = 1024, .check_login = is_ann}, [&](const Command& command) {
    require(knows_password, "served before login");
    return arbitrary_result(command);
  });
}

}  // namespace
}  // namespace leasehold::memcached::test

void fuzz_wire(const char* opening, const std::uint8_t* data, std::size_t size) {
  leasehold::memcached::test::check_wire(opening + std::string(data, data + size));
}
