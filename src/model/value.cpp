#include "model/value.h"

#include <utility>

namespace leasehold {

Value Value::copy_of(std::string_view bytes) {
  struct Owned : SharedBytes {
    std::string storage;
  };
  auto owned = std::make_shared<Owned>();
  owned->storage = bytes;
  owned->pieces = {owned->storage};
  owned->size = bytes.size();
  return {std::move(owned), {}};
}

std::string Value::to_string() const {
  std::string bytes;
  bytes.reserve(size());
  if (shared) {
    for (const std::string_view piece : shared->pieces) bytes += piece;
  }
  bytes += tail;
  return bytes;
}

}  // namespace leasehold
