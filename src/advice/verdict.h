#pragma once

#include <cstdint>
#include <string>

namespace leasehold::advice {

// One thing that an operator should know. Every key in its sentences is readable().
struct Verdict {
  // Worst first. From `protecting` on, nothing is amiss now.
  enum class Kind : std::uint8_t {
    stale_set,
    leftover,  // Stale sets have ended, but their values are still served.
    herd,
    warning,
    unknown,  // The server cannot tell.
    protecting,
    clean,
    past,
  };

  Kind kind = Kind::clean;
  std::uint64_t weight = 0;  // Orders verdicts of one kind.
  std::string title;
  std::string evidence;
  std::string advice;
  std::string command;  // To run in a shell.
  std::string setting;  // Its table in the advised policy file.

  [[nodiscard]] bool is_amiss() const { return kind < Kind::protecting; }
};

}  // namespace leasehold::advice
