#pragma once

#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace leasehold {

// A small file of settings, without its byte order mark. Throws std::runtime_error naming the path.
[[nodiscard]] inline std::string read_text_file(const std::string& path) {
  constexpr std::streamsize kMaxFileBytes = 1 << 20;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  std::string text(kMaxFileBytes + 1, '\0');
  std::ifstream file{path, std::ios::binary};
  if (!file || file.read(text.data(), kMaxFileBytes + 1).bad()) {
    throw std::system_error(errno, std::generic_category(), "cannot read " + path);
  }
  if (file.gcount() > kMaxFileBytes) throw std::runtime_error(path + " is larger than 1 MiB");
  text.resize(file.gcount());
  if (text.find('\0') != std::string::npos) {
    throw std::runtime_error(path + " is not UTF-8 text: it holds zero bytes, as UTF-16 does");
  }
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace leasehold
