#include "program/elf.h"

#include <sys/mman.h>

#include "program/loader.h"
#include "program/mpi_library.h"
#include "targets.h"

namespace fc::fuzz {

// The input is a program or library, and the loader's cache.
void elf(std::string_view input) {
  cached_paths(input, "libmpi.so.12");
  Fd file(memfd_create("elf", MFD_CLOEXEC));
  require(write_all(file.get(), input), "the input can be stored");
  const auto object = ElfFile::read(std::move(file));
  if (!object) return;
  object->for_each_symbol([&](const ElfFile::Symbol& symbol) {
    require(symbol.name.size() < input.size(), "a symbol's name lies within the file");
    is_mpi_initialiser(symbol.name);
  });
  require(object->constants().view().size() <= input.size(), "the constants lie within the file");
  const MpiLibrary mpi = identify_mpi(*object, "libmpi.so");
  require_printable(mpi.name());
  mpi.version();
}

}  // namespace fc::fuzz
