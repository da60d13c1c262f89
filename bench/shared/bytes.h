#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace leasehold::bench {

// A growing buffer whose appends inline to a comparison and a copy, which std::string's do not.
class Bytes {
 public:
  [[gnu::always_inline]] Bytes& operator<<(std::string_view text) {
    if (!text.empty()) std::memcpy(room(text.size()), text.data(), text.size());
    size_ += text.size();
    return *this;
  }

  Bytes& operator<<(std::uint64_t number) {
    constexpr std::size_t most_digits = 20;
    char* const start = room(most_digits);
    size_ += std::to_chars(start, start + most_digits, number).ptr - start;
    return *this;
  }

  void drop_front(std::size_t count) {
    size_ -= count;
    if (count != 0 && size_ != 0) std::memmove(storage_.data(), storage_.data() + count, size_);
  }

  void clear() { size_ = 0; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::string_view view() const { return {storage_.data(), size_}; }

 private:
  [[gnu::always_inline]] char* room(std::size_t count) {
    if (size_ + count > storage_.size()) [[unlikely]]
      storage_.resize(2 * (size_ + count));
    return storage_.data() + size_;
  }

  std::vector<char> storage_;
  std::size_t size_ = 0;
};

// Hands `consume` what was left over followed by `fresh`, and keeps what it leaves in turn.
// `consume` returns the number of bytes it used. Nothing is copied while messages arrive whole.
template <typename Consume>
void feed(Bytes& left_over, std::string_view fresh, Consume consume) {
  if (left_over.empty()) {
    left_over << fresh.substr(consume(fresh));
  } else {
    left_over << fresh;
    left_over.drop_front(consume(left_over.view()));
  }
}

}  // namespace leasehold::bench
