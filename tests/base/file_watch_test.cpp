#include "base/file_watch.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "scratch_folder.h"

namespace leasehold {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct WatchedFile : testing::Test {
  WatchedFile() {
    folder.write("policy", "old");
    watch.catch_up();
  }

  // What one poll loads, or why it cannot. Empty if it reports no change.
  std::string poll() {
    try {
      return watch.poll() ? watch.load_change([&] { return read_text_file(path); }) : "";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  // What the second of three polls gives. The others must be quiet.
  std::string settle() {
    EXPECT_EQ(poll(), "");
    std::string outcome = poll();
    EXPECT_EQ(poll(), "");
    return outcome;
  }

  ScratchFolder folder;
  std::string path = folder / "policy";
  FileWatch watch{path};
};

TEST_F(WatchedFile, AnEditOrARenameIsReportedOnce) {
  folder.write("policy", "new");
  EXPECT_EQ(settle(), "new");
  folder.write("draft", "newer");
  std::filesystem::rename(folder / "draft", path);
  EXPECT_EQ(settle(), "newer");
}

TEST_F(WatchedFile, WritingTheSameTextIsNoChange) {
  folder.write("policy", "");
  EXPECT_EQ(poll(), "");
  std::filesystem::remove(path);
  EXPECT_EQ(poll(), "");
  folder.write("policy", "old");
  EXPECT_EQ(settle(), "");
}

TEST_F(WatchedFile, APartIsNotLoadedWhileTheFileGrows) {
  folder.write("policy", "n");
  EXPECT_EQ(poll(), "");
  folder.write("policy", "new");
  EXPECT_EQ(settle(), "new");
}

TEST_F(WatchedFile, WhatStaysEmptyOrUnreadableIsRefusedOnce) {
  folder.write("policy", "");
  EXPECT_THAT(settle(), EndsWith("policy is empty"));
  std::filesystem::remove(path);
  EXPECT_THAT(settle(), HasSubstr("cannot read"));
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_THAT(settle(), EndsWith("is not a regular file"));
  std::filesystem::remove(path);
  folder.write("policy", "old");
  EXPECT_EQ(settle(), "old");
}

TEST_F(WatchedFile, ALoadThatMeetsAWriterIsDiscardedAndRepeated) {
  folder.write("policy", "new");
  EXPECT_FALSE(watch.poll());
  ASSERT_TRUE(watch.poll());
  const auto load_as_it_is_truncated = [&] {
    folder.write("policy", "");
    return read_text_file(path);
  };
  EXPECT_THAT([&] { (void)watch.load_change(load_as_it_is_truncated); },
              ThrowsMessage<std::runtime_error>(HasSubstr("changed while")));
  folder.write("policy", "new");
  EXPECT_EQ(poll(), "new");
}

TEST_F(WatchedFile, AChangeThatWasLoadedOtherwiseIsNotReported) {
  folder.write("policy", "new");
  watch.catch_up();
  EXPECT_EQ(settle(), "");
}

}  // namespace
}  // namespace leasehold
