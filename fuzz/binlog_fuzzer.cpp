// The input is a series of the binary log's events, each as its type, two bytes of length and its
// body. The header is made here, since a fuzzer would seldom guess one.

#include <cstdlib>

#include "follow/mysql/translator.h"
#include "leasehold/client.h"

namespace leasehold::follow::mysql {
namespace {

constexpr std::size_t kMaxKeys = 3;

// Each rule has another spelling, so that whatever type a map gives a column meets each.
struct Shop {
  Shop() {
    const TableName table{"shop", "t"};
    const TableName parent{"shop", "p"};
    Schema schema{{parent, {}}};
    schema[table].cascades = {{{"k"}, parent, {"k"}, Cascade::OnDelete::erase, true}};
    for (const ColumnDefinition& column : std::vector<ColumnDefinition>{{"k", "int"},
                                                                        {"c0", "int(5) zerofill"},
                                                                        {"c1", "text", "latin1"},
                                                                        {"c2", "char(1)", "utf16"},
                                                                        {"c3", "uuid"},
                                                                        {"c4", "inet4"},
                                                                        {"c5", "inet6"}}) {
      schema[table].columns.push_back(column);
      rules.push_back(Rule::parse("t=" + column.name + ":{" + column.name + "}"));
    }
    coverage = cover(rules, std::vector(rules.size(), table), schema, {});
  }

  std::vector<Rule> rules;
  Coverage coverage;
};

void check(const Transaction& transaction, std::span<const Rule> rules) {
  if (transaction.outdated.weight() > kMaxKeys) std::abort();
  for (const auto& [rule, keys] : transaction.outdated.keys()) {
    if (transaction.outdated.prefixes().contains(rule)) std::abort();
    for (const std::string& key : keys) {
      if (!rules[rule].key.match(key) || key.size() > client::kLongestKeyBytes + 1) std::abort();
    }
  }
}

// In an allocation of its own, so that an overrun is caught.
std::vector<char> next_event(Bytes& input, std::uint64_t& offset) {
  std::string event(4, '\0');
  event += input.take(1);
  const std::size_t size = input.integer(2);
  const std::string_view body = input.take(std::min(size, input.rest().size()));
  offset += kEventHeaderBytes + body.size();
  append_little_endian(event, 1, 4);
  append_little_endian(event, kEventHeaderBytes + body.size(), 4);
  append_little_endian(event, offset, 4);
  append_little_endian(event, 0, 2);
  event += body;
  return {event.begin(), event.end()};
}

void translate(Bytes input) {
  static const Shop shop;
  Translator translator(shop.rules, kMaxKeys);
  translator.cover(shop.coverage);
  std::uint64_t offset = 0;
  while (input.rest().size() >= 3) {
    const std::vector<char> event = next_event(input, offset);
    try {
      if (const auto transaction = translator.take({event.data(), event.size()})) {
        check(*transaction, shop.rules);
        if (translator.is_in_transaction()) std::abort();
      }
    } catch (const BrokenLog&) {
      translator.rewind();
    }
  }
}

}  // namespace
}  // namespace leasehold::follow::mysql

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using leasehold::follow::mysql::Bytes;
  leasehold::follow::mysql::translate(Bytes({reinterpret_cast<const char*>(data), size}));
  return 0;
}
