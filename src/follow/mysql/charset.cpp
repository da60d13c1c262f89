#include "follow/mysql/charset.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <utility>

namespace leasehold::follow::mysql {
namespace {

// Those in which the server and iconv agree on every character that iconv knows.
constexpr std::array<std::pair<std::string_view, const char*>, 15> kIconvNames{{
    {"latin1", "CP1252"},
    {"latin2", "ISO-8859-2"},
    {"latin5", "ISO-8859-9"},
    {"latin7", "ISO-8859-13"},
    {"cp850", "CP850"},
    {"cp852", "CP852"},
    {"cp1250", "CP1250"},
    {"cp1251", "CP1251"},
    {"cp1257", "CP1257"},
    {"koi8r", "KOI8-R"},
    {"gbk", "GBK"},
    {"ucs2", "UCS-2BE"},
    {"utf16", "UTF-16BE"},
    {"utf16le", "UTF-16LE"},
    {"utf32", "UTF-32BE"},
}};

const char* iconv_name(std::string_view charset) {
  const auto found = std::ranges::find(kIconvNames, charset, [](auto each) { return each.first; });
  return found == kIconvNames.end() ? nullptr : found->second;
}

bool needs_no_conversion(std::string_view charset) {
  return charset.empty() || charset == "binary" || charset == "ascii" ||
         charset.starts_with("utf8");
}

std::optional<std::string> convert(std::string text, const char* from) {
  iconv_t opened = iconv_open("UTF-8", from);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string converted(3 * text.size(), '\0');
  char* input = text.data();
  char* output = converted.data();
  std::size_t unread = text.size();
  std::size_t room = converted.size();
  if (iconv(converter.get(), &input, &unread, &output, &room) != 0) return std::nullopt;
  converted.resize(converted.size() - room);
  return converted;
}

}  // namespace

std::optional<std::string> to_utf8(std::string_view text, std::string_view charset) {
  const bool extends_ascii = !is_wide(charset) && charset != "swe7";
  if (needs_no_conversion(charset) || (extends_ascii && is_ascii(text))) return std::string(text);
  const char* const name = iconv_name(charset);
  return name ? convert(std::string(text), name) : std::nullopt;
}

bool is_convertible(std::string_view charset) {
  return needs_no_conversion(charset) || iconv_name(charset) != nullptr;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

bool is_wide(std::string_view charset) {
  return charset == "ucs2" || charset.starts_with("utf16") || charset == "utf32";
}

}  // namespace leasehold::follow::mysql
