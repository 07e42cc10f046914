// Where tests find programs and data, in a build tree or an unpacked tarball.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace theo::testing {

// A program beside the running one.
std::filesystem::path ProgramPath(std::string_view name);

// A file of the project, such as "tests/data/published.csv".
std::filesystem::path ProjectFile(std::string_view relative);

// A file of other people's data, such as "chains/x.csv", under $THEO_SHARED or the folder
// `shared` beside the checkout. Empty where it is absent; the test then skips.
std::optional<std::filesystem::path> SharedFile(std::string_view relative);

// A fresh folder, removed with its contents on destruction.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }

  // Returns the path of the new file.
  std::filesystem::path Write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

}  // namespace theo::testing
