// The input is a series of replication messages, each after one byte that gives its length.

#include <cstdlib>

#include "base/key_spelling.h"
#include "follow/postgres/translator.h"
#include "leasehold/client.h"

namespace leasehold::follow::postgres {
namespace {

constexpr std::size_t kMaxKeys = 3;

void check(const Transaction& transaction, std::span<const Rule> rules) {
  std::size_t count = 0;
  for (const auto& [rule, keys] : transaction.outdated.keys()) {
    if (transaction.outdated.prefixes().contains(rule)) std::abort();
    for (const std::string& key : keys) {
      if (key.size() <= kMaxMemcachedKeyBytes && !rules[rule].key.match(key)) std::abort();
      if (!client::is_valid_key(client::covering_prefix(key))) std::abort();
      ++count;
    }
  }
  if (count > kMaxKeys || count != transaction.outdated.key_count()) std::abort();
}

void translate(std::string_view input) {
  static const std::vector<Rule> rules{Rule::parse("users=user:{id}"),
                                       Rule::parse("users=name:{name}:{id}")};
  Translator translator(rules, kMaxKeys, 0);
  translator.cover({{1, {0, 1}}, {2, {0}}}, {"SQL, DMY", {{1, {0}}}});
  while (!input.empty()) {
    const std::string_view framed = input.substr(1, static_cast<unsigned char>(input.front()));
    input.remove_prefix(1 + framed.size());
    const std::vector<char> alone(framed.begin(), framed.end());  // So that an overrun is caught.
    const Lsn before = translator.position();
    try {
      if (const auto transaction = translator.take(decode({alone.data(), alone.size()}))) {
        check(*transaction, rules);
        if (transaction->resume != before) std::abort();
      }
    } catch (const BrokenStream&) {
      if (translator.position() != before) std::abort();
    }
    if (translator.position() < before) std::abort();
  }
}

}  // namespace
}  // namespace leasehold::follow::postgres

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  leasehold::follow::postgres::translate({reinterpret_cast<const char*>(data), size});
  return 0;
}
