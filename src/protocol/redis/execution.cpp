#include "protocol/redis/execution.h"

#include <algorithm>
#include <array>

namespace leasehold::redis {
namespace {

constexpr std::size_t kLongestShortReply = std::size_t{64} << 10;

// Keeps its memory claimed until the last of it has been sent.
struct LongReply : SharedBytes {
  std::unique_ptr<protocol::Output> output;
  std::unique_ptr<RequestMemory::Claim> claim;
};

// So that their cache misses overlap, and come before the locks.
void prefetch_keys(const cache::Cache& cache, std::span<const cache::Declaration> declarations) {
  std::array<Key, cache::kBatchSize> keys;
  while (declarations.size() > 1) {
    const std::size_t count = std::min(declarations.size(), keys.size());
    std::ranges::transform(declarations.first(count), keys.begin(), &cache::Declaration::key);
    cache.prefetch(std::span{keys}.first(count));
    declarations = declarations.subspan(count);
  }
}

}  // namespace

bool Execution::claim(std::size_t bytes, RequestMemory::Step step) {
  RequestMemory::Claim& memory = client.memory();
  const RequestMemory::Growth growth = memory.grow(bytes, step);
  if (growth == RequestMemory::Growth::beyond_limit) {
    throw beyond_memory_limit(client.host.memory.claim_limit());
  }
  if (growth == RequestMemory::Growth::done) return true;
  progress = {.state = Progress::State::deferred,
              .resume_at = turn.context.now.at + memory.retry_after()};
  return false;
}

bool Execution::reserve_reply(std::size_t bytes) {
  if (bytes <= kLongestShortReply || turn.output_is_bounded) return true;
  if (!claim(bytes, RequestMemory::Step::last)) return false;
  long_reply_ = std::make_unique<protocol::Output>();
  std::ignore = long_reply_->reserve(bytes + protocol::ReplyWriter::kFixedBytes);
  return true;
}

bool Execution::lock(std::span<const cache::Declaration> declarations, cache::Reach reach,
                     std::size_t more_reply_bytes, const std::function<void()>& fail_writes) {
  constexpr std::size_t kFramingBytes = 16;  // Of one value.
  constexpr std::size_t kMostCopied = std::size_t{256}
                                      << 20;  // Others wait for the locks meanwhile.
  cache::Cache& cache = client.host.cache;
  prefetch_keys(cache, declarations);
  auto begun =
      std::make_unique<cache::Transaction>(cache, client.caller, declarations, turn.context, reach);
  if (!begun->began()) {
    fail_writes();
    throw CommandError{kOutOfMemory};
  }
  const cache::Cost& cost = begun->cost();
  if (const std::size_t limit = std::max(kMostCopied, 2 * cache.max_item_bytes());
      cost.copied_bytes > limit) {
    throw CommandError{"ERR a transaction's updates may copy " + std::to_string(limit) +
                       " bytes of values: split it"};
  }
  if (!reserve_reply(cost.returned_bytes + declarations.size() * kFramingBytes +
                     more_reply_bytes)) {
    return false;
  }
  copies_values_ = cost.segments != 0;
  transaction_ = std::move(begun);
  return true;
}

void Execution::send_long_reply() {
  const auto reply = std::make_shared<LongReply>();
  reply->output = std::move(long_reply_);
  reply->size = reply->output->size();
  reply->output->visit(
      [&](std::string_view piece, const auto& /*owner*/) { reply->pieces.push_back(piece); });
  if (reply->size > kLongestShortReply) {
    client.memory().stop_growing();
    reply->claim = std::move(client.claim);
    return turn.output.append(Value{reply});
  }
  for (const std::string_view piece : reply->pieces) turn.output.append(piece);
}

}  // namespace leasehold::redis
