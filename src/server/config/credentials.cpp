#include "server/config/credentials.h"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <sstream>
#include <stdexcept>

#include "base/text_file.h"
#include "server/config/flag_values.h"

namespace leasehold::server {

Credentials::Digest Credentials::digest(std::string_view user, std::string_view password) {
  const std::string login = fmt::format("{}:{}:{}", user.size(), user, password);
  Digest result{};
  if (SHA256(reinterpret_cast<const unsigned char*>(login.data()), login.size(), result.data()) ==
      nullptr) {
    return {};
  }
  return result;
}

void Credentials::load(const std::string& path) {
  std::vector<Digest> logins;
  std::istringstream lines{read_text_file(path)};
  int number = 0;
  for (std::string text; std::getline(lines, text);) {
    ++number;
    const std::string_view line = trim_blanks(text);
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos || colon == 0 || colon + 1 == line.size() ||
        line.find('\r') != std::string_view::npos) {
      throw std::runtime_error(fmt::format("{}:{}: expected user:password", path, number));
    }
    logins.push_back(digest(line.substr(0, colon), line.substr(colon + 1)));
    if (logins.back() == Digest{}) throw std::runtime_error("OpenSSL has no SHA-256");
  }
  if (logins.empty()) throw std::runtime_error(path + " has no user:password line");
  const std::scoped_lock lock{mutex_};
  logins_ = std::move(logins);
}

bool Credentials::accepts(std::string_view user, std::string_view password) const {
  const Digest offered = digest(user, password);
  const std::scoped_lock lock{mutex_};
  bool known = false;
  for (const Digest& login : logins_) {
    known |= CRYPTO_memcmp(login.data(), offered.data(), offered.size()) == 0;
  }
  return known;
}

}  // namespace leasehold::server
