#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "model/value.h"
#include "protocol/output.h"
#include "protocol/reply_writer.h"

namespace leasehold::redis {

enum class Resp : std::uint8_t { two = 2, three = 3 };

// Spells replies in a connection's version of the protocol. An array, map or set is followed by its
// elements.
class Reply {
 public:
  Reply(protocol::Output& output, Resp resp, bool copies_values = false)
      : output_(output), resp_(resp), copies_values_(copies_values) {}

  void ok() const { Writer{output_}.write("+OK\r\n"); }
  // The text is the program's own.
  void status(std::string_view text) const {
    Writer{output_, text.size()}.write('+', text, "\r\n");
  }
  // The text begins with a code, such as ERR, and may quote anything.
  void error(std::string text) const {
    std::ranges::replace_if(text, [](char byte) { return byte == '\r' || byte == '\n'; }, ' ');
    Writer{output_, text.size()}.write('-', std::string_view{text}, "\r\n");
  }
  void integer(std::integral auto number) const {
    Writer{output_}.write(':', static_cast<std::int64_t>(number), "\r\n");
  }
  void null() const { output_.append(resp_ == Resp::two ? "$-1\r\n" : "_\r\n"); }
  void value(const Value& value) const {
    if (value.shared && copies_values_) [[unlikely]] {
      return copy(value);
    }
    Writer{output_, value.tail.size()}.write('$', value.size(), "\r\n", value, "\r\n");
  }
  void bulk(std::string_view bytes) const { value({.tail = bytes}); }
  // Lines for people, as INFO's.
  void text(std::string_view lines) const {
    if (resp_ == Resp::two) return bulk(lines);
    constexpr std::string_view kFormat = "txt:";
    Writer{output_, lines.size()}.write('=', kFormat.size() + lines.size(), "\r\n", kFormat, lines,
                                        "\r\n");
  }

  void array(std::size_t size) const { Writer{output_}.write('*', size, "\r\n"); }
  void map(std::size_t pairs) const {
    if (resp_ == Resp::two) return array(2 * pairs);
    Writer{output_}.write('%', pairs, "\r\n");
  }
  void set(std::size_t size) const {
    Writer{output_}.write(resp_ == Resp::two ? '*' : '~', size, "\r\n");
  }

  // Replies that are spelled already.
  void spelled(std::string_view bytes) const { output_.append(bytes); }

 private:
  using Writer = protocol::ReplyWriter;

  [[gnu::noinline]] void copy(const Value& value) const {
    Writer{output_}.write('$', value.size(), "\r\n");
    for (const std::string_view piece : value.shared->pieces) output_.append(piece);
    output_.append(value.tail);
    output_.append("\r\n");
  }

  protocol::Output& output_;
  Resp resp_;
  bool copies_values_;  // Otherwise a large one is sent from where it lies.
};

}  // namespace leasehold::redis
