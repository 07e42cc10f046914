#include "tests/support/paths.h"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string>
#include <system_error>

namespace theo::testing {

namespace fs = std::filesystem;

fs::path ProgramPath(std::string_view name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

fs::path ProjectFile(std::string_view relative) {
  const fs::path packed = ProgramPath("../share/theo") / relative;
  return fs::exists(packed) ? packed : fs::path(THEO_SOURCE_DIR) / relative;
}

std::optional<fs::path> SharedFile(std::string_view relative) {
  const char* root = std::getenv("THEO_SHARED");
  fs::path path = (root != nullptr ? fs::path(root) : ProjectFile("../shared")) / relative;
  if (!fs::exists(path)) return std::nullopt;
  return path;
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "theo-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::Write(std::string_view name, std::string_view contents) const {
  fs::path file = path_ / name;
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

}  // namespace theo::testing
