#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "base/text_file.h"

namespace leasehold {

// Notices when a small file has changed and its writer seems to have finished. It compares what
// the path leads to at each look, so an edit, a rename and a swapped link are all alike.
class FileWatch {
 public:
  // Make it before the file is first loaded, so that no change falls between the two.
  explicit FileWatch(std::string path) : path_(std::move(path)) { catch_up(); }

  // What the file holds now is no change. Call it before loading the file for another reason.
  void catch_up() { reported_ = latest_ = look(); }

  // True once for each change, when two polls in a row have seen it. Vanishing is a change too.
  [[nodiscard]] bool poll() {
    const Sight previous = std::exchange(latest_, look());
    if (latest_ != previous || latest_ == reported_) return false;
    reported_ = latest_;
    return true;
  }

  // Returns what `load` makes of the file that poll() has just reported. Throws std::runtime_error
  // if that is unreadable, empty (as a slow `command > file` leaves it), or being written again.
  template <class Load>
  [[nodiscard]] auto load_change(Load load) {
    if (!latest_.fault.empty()) throw std::runtime_error(latest_.fault);
    if (latest_.text.empty()) throw std::runtime_error(path_ + " is empty");
    auto loaded = load();
    if (look() != latest_) {
      reported_.reset();
      throw std::runtime_error(path_ + " changed while it was being read");
    }
    return loaded;
  }

 private:
  struct Sight {
    std::string text;
    std::string fault;

    bool operator==(const Sight&) const = default;
  };

  [[nodiscard]] Sight look() const {
    // Reading a pipe would drain it, or wait for ever.
    if (std::error_code ignored; std::filesystem::is_other(path_, ignored)) {
      return {.fault = path_ + " is not a regular file"};
    }
    try {
      return {.text = read_text_file(path_)};
    } catch (const std::runtime_error& error) {
      return {.fault = error.what()};
    }
  }

  std::string path_;
  Sight latest_;
  std::optional<Sight> reported_;
};

}  // namespace leasehold
