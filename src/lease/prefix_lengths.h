#pragma once

#include <algorithm>
#include <bitset>
#include <cstddef>
#include <string_view>
#include <vector>

namespace leasehold::lease {

// The lengths and last bytes of some prefixes. They say which beginnings of a key are worth looking
// up: usually one or two, however many prefixes there are.
class PrefixLengths {
 public:
  void add(std::string_view prefix) {
    auto place = std::ranges::lower_bound(lengths_, prefix.size(), {}, &Length::bytes);
    if (place == lengths_.end() || place->bytes != prefix.size()) {
      place = lengths_.insert(place, Length{prefix.size()});
    }
    ++place->prefixes;
    place->last_bytes.set(last_byte(prefix));
  }

  void remove(std::string_view prefix) {
    const auto place = std::ranges::lower_bound(lengths_, prefix.size(), {}, &Length::bytes);
    if (--place->prefixes == 0) lengths_.erase(place);
  }

  void clear() { lengths_.clear(); }

  // Calls visit(beginning) for each beginning of the key that may be one of the prefixes.
  template <class Visit>
  void for_each_candidate(std::string_view key, Visit visit) const {
    for (const Length& length : lengths_) {
      if (length.bytes > key.size()) return;
      const std::string_view beginning{key.data(), length.bytes};
      if (length.last_bytes[last_byte(beginning)]) visit(beginning);
    }
  }

 private:
  struct Length {
    std::size_t bytes = 0;
    std::size_t prefixes = 0;
    std::bitset<256> last_bytes;
  };

  [[nodiscard]] static unsigned char last_byte(std::string_view text) {
    return text.empty() ? 0 : static_cast<unsigned char>(text.back());
  }

  std::vector<Length> lengths_;  // Shortest first.
};

}  // namespace leasehold::lease
