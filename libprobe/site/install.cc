#include "site/install.h"

#include <dlfcn.h>
#include <link.h>

#include "base/file.h"

namespace fc {
namespace {

// This code is part of both the command and the shared library.
std::string from_here(std::string_view from_command, std::string_view from_library) {
  static const char anchor = 0;
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(&anchor, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  // The loader gives the main program no name.
  const bool in_library = object != nullptr && object->l_name[0] != '\0';
  const std::string self = real_path(in_library ? object->l_name : "/proc/self/exe");
  return real_path(cat(dir_name(self), '/', in_library ? from_library : from_command));
}

}  // namespace

std::string installed_libexec() { return from_here(LIBEXEC_FROM_BINDIR, LIBEXEC_FROM_LIBDIR); }

std::string installed_plugin() {
  for (const char* folder : {"/slurm-wlm", "/slurm"}) {
    std::string path = cat(from_here(LIBDIR_FROM_BINDIR, "."), folder, "/fabric_check.so");
    if (exists(path)) return path;
  }
  return {};
}

}  // namespace fc
