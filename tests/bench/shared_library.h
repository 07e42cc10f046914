// A baseline's library, loaded when it is wanted so that theo-bench starts without it.
#pragma once

#include <dlfcn.h>

#include <optional>
#include <stdexcept>
#include <string>

namespace theo::bench {

// It stays loaded until the program ends.
class SharedLibrary {
 public:
  static std::optional<SharedLibrary> Open(const std::string& name) {
    void* handle = dlopen(name.c_str(), RTLD_NOW);
    return handle != nullptr ? std::optional(SharedLibrary(handle)) : std::nullopt;
  }

  // Also looks where the toolkit's installer puts it.
  static std::optional<SharedLibrary> OfCuda(const std::string& name) {
    const std::optional<SharedLibrary> library = Open(name);
    return library ? library : Open("/usr/local/cuda/lib64/" + name);
  }

  bool Has(const std::string& name) const { return dlsym(handle_, name.c_str()) != nullptr; }

  template <class Function>
  Function* Find(const std::string& name) const {
    if (!Has(name)) throw std::runtime_error("a baseline's library has no " + name);
    return reinterpret_cast<Function*>(dlsym(handle_, name.c_str()));
  }

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

// For a function that the library's header declares.
#define THEO_FIND(library, function) (library).Find<decltype(function)>(#function)

}  // namespace theo::bench
