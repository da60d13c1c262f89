#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <stop_token>
#include <string_view>
#include <thread>

#include "base/descriptor.h"

namespace leasehold::cli {

// While it lives, each line that a library or a child process writes to standard error goes to
// `on_line` instead, on a thread that takes no signals. A very long line comes in parts.
class StderrCapture {
 public:
  using OnLine = std::function<void(std::FILE* real_stderr, std::string_view line)>;

  explicit StderrCapture(OnLine on_line);  // Throws std::system_error.
  ~StderrCapture();                        // Passes on what has been written so far.
  StderrCapture(const StderrCapture&) = delete;
  StderrCapture& operator=(const StderrCapture&) = delete;

  [[nodiscard]] std::FILE* real_stderr() const { return real_stderr_.get(); }

 private:
  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void relay(const std::stop_token& closing) const;

  OnLine on_line_;
  std::unique_ptr<std::FILE, Closer> real_stderr_;
  Descriptor captured_;
  std::jthread thread_;
};

}  // namespace leasehold::cli
