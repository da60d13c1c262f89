#pragma once

#include <array>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace leasehold::server {

// Who may log in. Thread-safe.
class Credentials {
 public:
  // Replaces the logins with a file's `user:password` lines. If it throws (std::runtime_error,
  // naming the line but not its text), the old ones stay.
  void load(const std::string& path);

  // Takes the same time whichever part is wrong.
  [[nodiscard]] bool accepts(std::string_view user, std::string_view password) const;

 private:
  using Digest = std::array<unsigned char, 32>;
  static Digest digest(std::string_view user, std::string_view password);

  mutable std::mutex mutex_;
  std::vector<Digest> logins_;  // Under mutex_.
};

}  // namespace leasehold::server
