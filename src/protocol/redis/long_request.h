#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "protocol/redis/client_state.h"
#include "protocol/redis/errors.h"
#include "protocol/redis/execution.h"
#include "protocol/redis/framing.h"

namespace leasehold::redis {

// Reads one long request as it arrives, into memory that its client has claimed. Outside MULTI, a
// command's one large value goes straight into the cache instead.
class LongRequest {
 public:
  // It can be answered at once with this error. Call read() again, to consume the rest.
  struct Refused {
    CommandError error;
  };
  struct Broken {
    Fault fault = Fault::none;
  };
  struct Complete {};
  // Progress says what it waits for.
  using Result = std::variant<Progress, Refused, Broken, Complete>;

  explicit LongRequest(ClientState& client) : client_(client) {}

  // Shortens the input by what it consumes.
  [[nodiscard]] Result read(std::string_view& input, const cache::Upload::Read& read_socket,
                            cache::Context& context);

  // Once complete. After a refusal the command has no values, and may have no words.
  [[nodiscard]] KeptCommand take() { return std::move(kept_); }
  [[nodiscard]] std::optional<cache::FailedWrite::Cause> refusal() const { return refusal_; }

  [[nodiscard]] bool has_upload() const { return kept_.upload != nullptr; }

 private:
  enum class Part : std::uint8_t {
    start,
    line,
    word_header,
    kept_word,
    skipped_word,
    upload,
    word_end
  };

  // Each gives nothing when it has moved on to another part.
  [[nodiscard]] std::optional<Result> read_start(std::string_view& input);
  [[nodiscard]] std::optional<Result> read_line(std::string_view& input, Instant now);
  [[nodiscard]] std::optional<Result> read_word_header(std::string_view& input, Instant now);
  [[nodiscard]] std::optional<Result> read_word(std::string_view& input);
  [[nodiscard]] std::optional<Result> read_upload(std::string_view& input,
                                                  const cache::Upload::Read& read_socket,
                                                  cache::Context& context);
  [[nodiscard]] std::optional<Result> read_word_end(std::string_view& input);

  [[nodiscard]] std::optional<Result> begin_word(std::size_t bytes, Instant now);
  [[nodiscard]] std::optional<Result> claim(std::size_t bytes, Instant now);
  [[nodiscard]] std::optional<Result> refuse(cache::FailedWrite::Cause cause, CommandError error);
  void drop_words();
  [[nodiscard]] const Command* command() const;

  ClientState& client_;
  Part part_ = Part::start;
  std::size_t words_left_ = 0;  // Whose headers are still to come.
  std::size_t bytes_left_ = 0;  // Of the current word.
  std::string line_;
  KeptCommand kept_{.claimed = true};
  std::optional<cache::FailedWrite::Cause> refusal_;
  bool keeps_words_ = true;
};

}  // namespace leasehold::redis
