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

}  // namespace leasehold
