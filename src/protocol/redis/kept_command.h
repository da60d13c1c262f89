#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cache/upload.h"
#include "protocol/redis/command.h"

namespace leasehold::redis {

// What a kept word counts for beside its bytes: its string, and what running it will take.
inline constexpr std::size_t kWordOverheadBytes = 128;

// A command with its own copy of its words: one that is long, or queued, or waits.
struct KeptCommand {
  std::vector<std::string> words;
  std::unique_ptr<cache::Upload> upload;  // Complete, if any.
  std::size_t upload_at = 0;
  bool claimed = false;  // Its memory is in its client's claim.
};

// The arguments of a kept command, which must outlive this.
class KeptArguments {
 public:
  explicit KeptArguments(const KeptCommand& kept)
      : words_(kept.words.begin(), kept.words.end()),
        uploaded_(kept.upload ? kept.upload->draft.value() : Value{}),
        uploaded_at_(kept.upload ? kept.upload_at : 0) {}

  [[nodiscard]] Arguments get() const { return {words_, &uploaded_, uploaded_at_}; }

 private:
  std::vector<std::string_view> words_;
  Value uploaded_;
  std::size_t uploaded_at_;
};

}  // namespace leasehold::redis
