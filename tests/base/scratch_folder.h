#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "base/descriptor.h"

namespace leasehold {

// A temporary folder, removed with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder() { checked(mkdtemp(path_.data()) != nullptr ? 0 : -1, "mkdtemp"); }
  ~ScratchFolder() { std::filesystem::remove_all(path_); }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + '/' + name; }
  void write(const std::string& name, const std::string& text) const {
    std::ofstream{*this / name} << text;
  }

 private:
  std::string path_ = testing::TempDir() + "leasehold-XXXXXX";
};

}  // namespace leasehold
