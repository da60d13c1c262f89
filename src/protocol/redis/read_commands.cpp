// Commands that return values.

#include <algorithm>
#include <memory>

#include "protocol/redis/call.h"
#include "protocol/redis/expiry.h"

namespace leasehold::redis {
namespace {

template <class Answer>
void reply_with_value(const Call& call, const Answer& answer) {
  if (const auto* const hit = std::get_if<cache::Hit>(&answer))
    return call.reply().value(hit->entry.value);
  if (!call.must_wait(answer)) call.reply().null();
}

void get(Call& call) {
  reply_with_value(call, call.ask(call.key(), cache::Get{{.may_park = call.may_park()}}));
}

void get_many(Call& call) {
  const std::size_t count = call.words().size() - 1;
  if (count == 1) {
    const auto answer = call.ask(call.key(), cache::Get{{.may_park = call.may_park()}});
    if (call.must_wait(answer)) return;
    call.reply().array(1);
    return reply_with_value(call, answer);
  }
  if (!call.lock()) return;
  call.reply().array(count);
  for (std::size_t position = 1; position <= count; ++position) {
    reply_with_value(call, call.ask(call.key(position), cache::Get{}));
  }
}

void get_and_expire(Call& call) {
  ExpiryOption expiry;
  bool persists = false;
  for (std::size_t position = 2; position < call.words().size(); ++position) {
    if (is(call.word(position), "persist") && !expiry.given()) {
      persists = true;
    } else if (persists || !expiry.take(call.words(), position)) {
      throw CommandError{kSyntaxError};
    }
  }
  cache::Get request{{.may_park = call.may_park()}};
  if (persists || expiry.given()) request.options.new_expiry = expiry.instant(call);
  reply_with_value(call, call.ask(call.key(), request));
}

void get_and_delete(Call& call) {
  if (!call.lock()) return;
  reply_with_value(call, call.ask(call.key(), cache::Peek{}));
  call.ask(call.key(), cache::Remove{});
}

// A part of a value that was read. A large one is all in `shared`, and is not copied.
Value part_of(const Value& value, std::size_t offset, std::size_t size) {
  if (!value.shared) return {.tail = value.tail.substr(offset, size)};
  struct Part : SharedBytes {
    std::shared_ptr<const SharedBytes> whole;
  };
  const auto part = std::make_shared<Part>();
  part->whole = value.shared;
  for (std::string_view piece : value.shared->pieces) {
    const std::size_t skipped = std::min(offset, piece.size());
    offset -= skipped;
    piece = piece.substr(skipped, size - part->size);
    part->pieces.push_back(piece);
    part->size += piece.size();
  }
  return {part};
}

void get_range(Call& call) {
  std::int64_t first = call.integer(2);
  std::int64_t last = call.integer(3);
  const auto answer = call.ask(call.key(), cache::Peek{.counts_as_use = true});
  if (call.must_wait(answer)) return;
  const auto* const hit = std::get_if<cache::Hit>(&answer);
  if (hit == nullptr || (first < 0 && first > last)) return call.reply().bulk({});
  const auto size = static_cast<std::int64_t>(hit->entry.value.size());
  const auto from_the_start = [&](std::int64_t index) {
    return index < 0 ? std::max<std::int64_t>(size + index, 0) : index;
  };
  first = from_the_start(first);
  last = std::min(from_the_start(last), size - 1);
  if (first > last) return call.reply().bulk({});
  call.reply().value(part_of(hit->entry.value, first, last - first + 1));
}

void peek(Call& call) { reply_with_value(call, call.ask(call.key(), cache::Peek{})); }

KeyUse returns_and_touches(const Arguments& arguments, std::size_t key) {
  if (arguments.words.size() == key + 1) return fetches(arguments, key);
  return {.use = cache::Declaration::Use::touch, .returns_value = true};
}

}  // namespace

std::vector<Command> read_commands() {
  return {
      {"get", get, 2, 0, kOneKey, fetches},
      {"mget", get_many, -2, 0, kManyKeys, fetches},
      {"getex", get_and_expire, -2, Command::kWrites, kOneKey, returns_and_touches},
      {"getdel", get_and_delete, 2, Command::kWrites, kOneKey, fetches},
      {"getrange", get_range, 4, 0, kOneKey, fetches},
      {"substr", get_range, 4, 0, kOneKey, fetches},
      {"leasehold.peek", peek, 2, 0, kOneKey, fetches},
  };
}

}  // namespace leasehold::redis
