#include "cache/staging.h"

#include <algorithm>

namespace leasehold::cache {

std::optional<Value> Staging::stage(const Value& front, const Value& back) {
  const std::size_t size = front.size() + back.size();
  if (size <= store::kMaxTailBytes) {
    return Value{.tail = bytes_.append(front.tail).append(back.tail)};
  }
  store::Draft& draft = draft_.emplace(arena_, size);
  if (!grow_(draft)) return std::nullopt;
  for (const Value* part : {&front, &back}) {
    if (part->shared) {
      for (const std::string_view piece : part->shared->pieces) draft.write(piece);
    }
    draft.write(part->tail);
  }
  return draft.value();
}

Joined Staging::patch(const Original& original, const Extend& request) {
  const std::size_t end = *request.offset + request.added.size();
  if (end > request.max_value_bytes) return TooLarge{};
  std::string bytes = original.value.to_string();
  bytes.resize(std::max(bytes.size(), end));
  bytes.replace(*request.offset, request.added.size(), request.added.to_string());
  if (const std::optional<Value> patched = stage({.tail = bytes})) return *patched;
  return NoMemory{};
}

Joined Staging::join(const Original& original, const Extend& request) {
  if (request.offset) return patch(original, request);
  if (original.value.size() + request.added.size() > request.max_value_bytes) return TooLarge{};
  const std::optional<Value> joined = request.side == Extend::Side::back
                                          ? stage(original.value, request.added)
                                          : stage(request.added, original.value);
  if (joined) return *joined;
  return NoMemory{};
}

}  // namespace leasehold::cache
