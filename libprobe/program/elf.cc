#include "program/elf.h"

#include <sys/stat.h>

#include <cstring>

namespace fc {
namespace {

constexpr uint64_t max_table = 64 * mib;
constexpr size_t max_text = 64 * kib;
constexpr size_t max_dynamic_entries = 2048;

std::string_view text_in(std::string_view table, uint64_t offset) {
  constexpr size_t longest_name = 256;
  return offset < table.size() ? before(table.substr(offset, longest_name), '\0') : "";
}

}  // namespace

std::string ElfFile::read_bytes(uint64_t offset, uint64_t size) const {
  if (offset >= size_) return {};
  return read_at(file_, offset, std::min({size, size_ - offset, max_table}));
}

template <class Record>
std::vector<Record> ElfFile::read_table(uint64_t offset, uint64_t bytes) const {
  const std::string raw = read_bytes(offset, bytes);
  std::vector<Record> records(raw.size() / sizeof(Record));
  if (!records.empty()) std::memcpy(records.data(), raw.data(), records.size() * sizeof(Record));
  return records;
}

std::string ElfFile::read_text(uint64_t offset) const {
  constexpr size_t usual_text = 256;
  std::string bytes = read_bytes(offset, usual_text);
  if (bytes.find('\0') == std::string::npos) bytes = read_bytes(offset, max_text);
  return std::string(before(bytes, '\0'));
}

// An address outside the file maps to its end, where every read is empty.
uint64_t ElfFile::offset_of(uint64_t address) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && address >= segment.p_vaddr &&
        address - segment.p_vaddr < segment.p_filesz) {
      return segment.p_offset + (address - segment.p_vaddr);
    }
  }
  return size_;
}

std::optional<ElfFile> ElfFile::read(Fd file) {
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return std::nullopt;
  ElfFile elf(std::move(file));
  elf.size_ = static_cast<uint64_t>(status.st_size);
  const auto headers = elf.read_table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr));
  if (headers.empty()) return std::nullopt;
  const Elf64_Ehdr& header = elf.header_ = headers.front();
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      header.e_ident[EI_DATA] != ELFDATA2LSB) {
    return std::nullopt;
  }
  elf.segments_ = elf.read_table<Elf64_Phdr>(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  const auto interpreter =
      std::ranges::find(elf.segments_, uint32_t{PT_INTERP}, &Elf64_Phdr::p_type);
  if (interpreter != elf.segments_.end()) elf.interpreter_ = elf.read_text(interpreter->p_offset);
  const auto dynamic = std::ranges::find(elf.segments_, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
  if (dynamic != elf.segments_.end()) elf.read_dynamic(*dynamic);
  return elf;
}

void ElfFile::read_dynamic(const Elf64_Phdr& segment) {
  auto entries = read_table<Elf64_Dyn>(
      segment.p_offset, std::min(segment.p_filesz, max_dynamic_entries * sizeof(Elf64_Dyn)));
  entries.erase(std::ranges::find(entries, int64_t{DT_NULL}, &Elf64_Dyn::d_tag), entries.end());
  for (const Elf64_Dyn& entry : entries) {
    if (entry.d_tag == DT_STRTAB) strings_ = offset_of(entry.d_un.d_ptr);
    if (entry.d_tag == DT_STRSZ) strings_size_ = entry.d_un.d_val;
    if (entry.d_tag == DT_SYMTAB) symbols_ = offset_of(entry.d_un.d_ptr);
  }
  for (const Elf64_Dyn& entry : entries) {
    const auto text = [&] { return read_text(strings_ + entry.d_un.d_val); };
    if (entry.d_tag == DT_NEEDED) needed_.push_back(text().substr(0, 4 * kib));
    if (entry.d_tag == DT_SONAME) soname_ = text();
    if (entry.d_tag == DT_RPATH) rpath_ = text();
    if (entry.d_tag == DT_RUNPATH) runpath_ = text();
  }
}

std::vector<Elf64_Shdr> ElfFile::sections() const {
  return read_table<Elf64_Shdr>(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr));
}

uint64_t ElfFile::symbol_table_size() const {
  for (const Elf64_Shdr& section : sections()) {
    if (section.sh_type == SHT_DYNSYM) return section.sh_size;
  }
  // Without section headers: linkers put the names right after the symbols.
  return strings_ > symbols_ ? strings_ - symbols_ : 0;
}

void ElfFile::for_each_symbol(const std::function<void(const Symbol&)>& visit) const {
  if (symbols_ == 0) return;
  const std::string names = read_bytes(strings_, strings_size_);
  for (const Elf64_Sym& symbol : read_table<Elf64_Sym>(symbols_, symbol_table_size())) {
    visit({text_in(names, symbol.st_name), symbol.st_shndx != SHN_UNDEF, symbol.st_value});
  }
}

std::string ElfFile::text_at(uint64_t address) const { return read_text(offset_of(address)); }

MappedBytes ElfFile::constants(uint64_t at_least) const {
  if (size_ < at_least) return {};
  const std::vector<Elf64_Shdr> all = sections();
  if (header_.e_shstrndx >= all.size()) return {};
  const Elf64_Shdr& name_table = all[header_.e_shstrndx];
  const std::string names = read_bytes(name_table.sh_offset, name_table.sh_size);
  for (const Elf64_Shdr& section : all) {
    if (text_in(names, section.sh_name) == ".rodata" && section.sh_size >= at_least &&
        section.sh_offset < size_) {
      return {file_, section.sh_offset,
              std::min({section.sh_size, size_ - section.sh_offset, max_table})};
    }
  }
  return {};
}

}  // namespace fc
