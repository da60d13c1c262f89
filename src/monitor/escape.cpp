#include "monitor/escape.h"

namespace leasehold::monitor {

std::string printable(std::string_view bytes) {
  constexpr std::string_view kHexDigits = "0123456789ABCDEF";
  std::string text;
  for (const char byte : bytes) {
    const auto code = static_cast<unsigned char>(byte);
    if (code > ' ' && code <= '~' && code != '%') {
      text += byte;
    } else {
      text += {'%', kHexDigits[code / 16], kHexDigits[code % 16]};
    }
  }
  return text;
}

std::string literal(std::string_view bytes) {
  std::string text = "\"";
  for (const char byte : bytes) {
    if (byte == '"' || byte == '\\') text += '\\';
    text += byte == ' ' ? " " : printable({&byte, 1});
  }
  return text + '"';
}

}  // namespace leasehold::monitor
