#include "model/value.h"

namespace leasehold {

std::string Value::to_string() const {
  std::string bytes;
  bytes.reserve(size());
  if (shared) {
    for (const std::string_view piece : shared->pieces) bytes += piece;
  }
  bytes += tail;
  return bytes;
}

bool Value::equals(std::string_view bytes) const {
  if (size() != bytes.size()) return false;
  for (std::size_t index = 0; shared && index < shared->pieces.size(); ++index) {
    if (!bytes.starts_with(shared->pieces[index])) return false;
    bytes.remove_prefix(shared->pieces[index].size());
  }
  return bytes == tail;
}

}  // namespace leasehold
