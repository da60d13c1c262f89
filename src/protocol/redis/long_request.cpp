#include "protocol/redis/long_request.h"

#include <algorithm>
#include <utility>

#include "protocol/redis/parser.h"

namespace leasehold::redis {
namespace {

using Cause = cache::FailedWrite::Cause;

Progress need_more_than(std::string_view input) {
  return {.state = Progress::State::reading,
          .needed = static_cast<std::uint32_t>(input.size() + 1)};
}

}  // namespace

LongRequest::Result LongRequest::read(std::string_view& input,
                                      const cache::Upload::Read& read_socket,
                                      cache::Context& context) {
  std::optional<Result> result;
  while (!result) {
    switch (part_) {
      case Part::start:
        result = read_start(input);
        break;
      case Part::line:
        result = read_line(input, context.now.at);
        break;
      case Part::word_header:
        result = read_word_header(input, context.now.at);
        break;
      case Part::kept_word:
      case Part::skipped_word:
        result = read_word(input);
        break;
      case Part::upload:
        result = read_upload(input, read_socket, context);
        break;
      case Part::word_end:
        result = read_word_end(input);
    }
  }
  return std::move(*result);
}

// The parser has seen this much, and found it sound.
std::optional<LongRequest::Result> LongRequest::read_start(std::string_view& input) {
  if (!client_.logged_in) return Broken{Fault::before_login};
  part_ = input.starts_with('*') ? Part::word_header : Part::line;
  if (part_ == Part::line) return std::nullopt;
  const Header count = read_header(input);
  words_left_ = count.number;
  input.remove_prefix(count.bytes);
  return std::nullopt;
}

std::optional<LongRequest::Result> LongRequest::read_line(std::string_view& input, Instant now) {
  const std::size_t end = std::min(input.find('\n'), input.size());
  if (line_.size() + end > kMaxInlineBytes) return Broken{Fault::inline_length};
  if (auto result = claim(end, now)) return result;
  if (keeps_words_) line_ += input.substr(0, end);
  input.remove_prefix(end);
  if (input.empty()) return need_more_than(input);
  input.remove_prefix(1);
  auto words = split_line(line_);
  if (!words) return Broken{Fault::inline_quotes};
  if (keeps_words_) kept_ = {std::move(*words)};
  return Complete{};
}

std::optional<LongRequest::Result> LongRequest::read_word_header(std::string_view& input,
                                                                 Instant now) {
  if (words_left_ == 0) return Complete{};
  if (input.empty()) return need_more_than(input);
  if (input.front() != '$') return Broken{Fault::word_type};
  const Header length = read_header(input);
  if (const Fault fault = fault_of_word_length(length); fault != Fault::none) return Broken{fault};
  if (length.bytes == 0) return need_more_than(input);
  if (auto result = begin_word(length.number, now)) return result;
  input.remove_prefix(length.bytes);
  bytes_left_ = length.number;
  --words_left_;
  return std::nullopt;
}

// If it gives a result, the same word is begun again.
std::optional<LongRequest::Result> LongRequest::begin_word(std::size_t bytes, Instant now) {
  cache::Cache& cache = client_.host.cache;
  const Command* const named = command();
  const std::size_t position = kept_.words.size();
  const bool is_value = named != nullptr && named->keys.is_value(position);
  if (bytes > std::max(cache.max_item_bytes(), 2 * kMaxKeyBytes)) {
    if (!is_value) drop_words();
    if (auto result = refuse(Cause::too_large, value_too_large(cache.max_item_bytes())))
      return result;
  }
  const bool skips = !keeps_words_ || (refusal_ && is_value);
  // Only a client that holds no borrowed memory may wait for the cache's, or the two could
  // deadlock.
  const bool uploads = !skips && is_value && bytes > store::kMaxTailBytes &&
                       !named->keys.to_the_end && !client_.queue && !client_.memory().borrows();
  if (!uploads) {
    if (auto result = claim(kWordOverheadBytes + (skips ? 0 : bytes), now)) return result;
  }
  if (keeps_words_) kept_.words.emplace_back().reserve(skips || uploads ? 0 : bytes);
  part_ = skips ? Part::skipped_word : uploads ? Part::upload : Part::kept_word;
  if (uploads) {
    kept_.upload = cache.begin_upload(bytes, kLineEnd.size());
    kept_.upload_at = position;
  }
  return std::nullopt;
}

std::optional<LongRequest::Result> LongRequest::read_word(std::string_view& input) {
  const std::string_view bytes = input.substr(0, bytes_left_);
  if (part_ == Part::kept_word) kept_.words.back() += bytes;
  input.remove_prefix(bytes.size());
  bytes_left_ -= bytes.size();
  if (bytes_left_ != 0) return need_more_than(input);
  part_ = Part::word_end;
  return std::nullopt;
}

std::optional<LongRequest::Result> LongRequest::read_word_end(std::string_view& input) {
  if (input.size() < kLineEnd.size()) return need_more_than(input);
  if (!input.starts_with(kLineEnd)) return Broken{Fault::line_end};
  input.remove_prefix(kLineEnd.size());
  part_ = Part::word_header;
  return std::nullopt;
}

std::optional<LongRequest::Result> LongRequest::read_upload(std::string_view& input,
                                                            const cache::Upload::Read& read_socket,
                                                            cache::Context& context) {
  const store::Draft& draft = kept_.upload->draft;
  const auto answer =
      client_.host.cache.receive(client_.caller, *kept_.upload, input, read_socket, context);
  if (const auto* const deferred = std::get_if<cache::Deferred>(&answer)) {
    return Progress{.state = Progress::State::deferred, .resume_at = deferred->retry_at};
  }
  if (cache::holds<cache::NoMemory>(answer)) {
    // The trailer shares the last segment with the value's tail, so none of it has been taken.
    bytes_left_ = draft.bytes_missing() - kLineEnd.size();
    part_ = Part::skipped_word;
    return refuse(Cause::no_memory, CommandError{kOutOfMemory});
  }
  if (!draft.complete()) return Progress{Progress::State::uploading};
  if (draft.trailer() != kLineEnd) return Broken{Fault::line_end};
  part_ = Part::word_header;
  return std::nullopt;
}

std::optional<LongRequest::Result> LongRequest::claim(std::size_t bytes, Instant now) {
  if (!keeps_words_) return std::nullopt;
  RequestMemory::Claim& memory = client_.memory();
  const RequestMemory::Growth growth = memory.grow(bytes);
  if (growth == RequestMemory::Growth::done) return std::nullopt;
  if (growth == RequestMemory::Growth::must_wait) {
    return Progress{.state = Progress::State::deferred, .resume_at = now + memory.retry_after()};
  }
  drop_words();
  const auto result =
      refuse(Cause::too_large, beyond_memory_limit(client_.host.memory.claim_limit()));
  return result ? result : Progress{.state = Progress::State::reading, .needed = 0};
}

// A request has one reply, so only the first refusal is told.
std::optional<LongRequest::Result> LongRequest::refuse(Cause cause, CommandError error) {
  kept_.upload.reset();
  if (refusal_) return std::nullopt;
  refusal_ = cause;
  return Refused{std::move(error)};
}

// Any transaction is spoiled by the refusal, so the whole claim can go.
void LongRequest::drop_words() {
  keeps_words_ = false;
  kept_ = {};
  client_.spoil_multi();
  client_.claim.reset();
}

const Command* LongRequest::command() const {
  return kept_.words.empty() ? nullptr : client_.host.commands.find(kept_.words.front());
}

}  // namespace leasehold::redis
