#include "base/toml_file.h"

#include <gmock/gmock.h>

#include "scratch_folder.h"

namespace leasehold {
namespace {

// As `line: cause`, without the parser's opening words.
std::string fault_of(const std::string& text) {
  const ScratchFolder folder;
  folder.write("file", text);
  try {
    (void)read_toml_file(
        folder / "file", [](const toml::source_region& place, std::string_view cause) {
          throw std::runtime_error(
              std::to_string(place.begin.line).append(cause.substr(cause.find(':'))));
        });
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "none";
}

TEST(TomlFile, ATableWrittenTwiceIsNamedAsWritten) {
  for (const std::string name : {R"(prefix."user:")", "pattern.':*:user:'", "plain", R"(p."a")",
                                 R"(p."é]=\", saw")", R"("a" . 'b\')"}) {
    const std::string twice = ("[" + name).append("]\na = 1\n  [ ").append(name).append(" ]");
    for (const char* const ending : {"", "\r\n", " # [x]\n[next]\n"}) {
      EXPECT_EQ(fault_of(twice + ending), "3: cannot redefine existing table '" + name + "'");
    }
  }
}

TEST(TomlFile, AKeyWrittenTwiceIsNamedWithoutItsValue) {
  EXPECT_EQ(fault_of("\"password\" = 'a'\n\"password\" = 'b=c'\n"),
            "2: cannot redefine existing string '\"password\"'");
  EXPECT_EQ(fault_of(R"(p = {"ééééééé" = [1], "user:" = {}, "user:" = {}, z = 1})"),
            "1: cannot redefine existing table '\"user:\"'");
}

TEST(TomlFile, AHeadingUnderAValueIsBlamedOnItsOwnLine) {
  for (const std::string ending : {"", "\n", "\n[next]\n"}) {
    EXPECT_EQ(fault_of("p = 1\n[p.\"user:\"]" + ending),
              "2: cannot redefine existing integer 'p.\"user:\"' as table");
    EXPECT_EQ(fault_of("p = {}\n[[p.\"user:\"]]" + ending),
              "2: cannot insert 'p.\"user:\"' into existing inline table");
  }
}

}  // namespace
}  // namespace leasehold
