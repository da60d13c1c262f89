#pragma once

#include <memory>
#include <string>
#include <vector>

#include "source/database.h"

namespace leasehold::probe {

// Reads the source without changing or delaying anything there. Every call may throw source::Error.
class SourceReader {
 public:
  enum class Spelling {
    usual,  // UTF-8 and ISO dates, which is what most drivers turn a row into.
    own,    // The source's encoding and DateStyle, which others pass on.
  };

  explicit SourceReader(const std::string& url);

  [[nodiscard]] bool has_own_spelling() const { return own_ != nullptr; }

  // Waits for no lock, or on MySQL for a second: a locked table is tried again until the source's
  // time-out.
  source::Rows query(const std::string& sql, const std::vector<std::string>& parameters = {},
                     Spelling spelling = Spelling::usual);

 private:
  void open_own_mysql(const std::string& url, source::Options options);
  void open_own_postgres(const std::string& url, source::Options options);

  source::Engine engine_;
  std::unique_ptr<source::Database> usual_;
  std::unique_ptr<source::Database> own_;
};

}  // namespace leasehold::probe
