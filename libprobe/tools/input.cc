#include "tools/input.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/file.h"

namespace fc {
namespace {

Fd open_input(const std::string& path) {
  return Fd(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
}

// Rotated logs and mailed tickets would otherwise read as "nothing found".
std::string_view encoding_problem(std::string_view start) {
  if (starts_with_any(start, {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd\x37zXZ", "BZh9"})) {
    return "it is compressed; unpack it into a pipe, and give - as the file";
  }
  if (starts_with_any(start, {"\xff\xfe", "\xfe\xff"})) {
    return "it is saved as UTF-16; convert it with iconv -f UTF-16";
  }
  return {};
}

}  // namespace

std::string input_name(std::string_view path) {
  return path == "-" ? "standard input" : printable(path, 500);
}

Failure file_failure(std::string_view path, std::string_view cause) {
  return {cat(input_name(path), ": ", cause)};
}

Result<std::string> read_input(const std::string& path, size_t limit) {
  const Fd file = open_input(path);
  if (!file) return file_failure(path, error_text(errno));
  FileText contents = read_rest(file, limit);
  if (!contents) return file_failure(path, contents.error);
  const std::string_view problem = encoding_problem(contents.text);
  if (!problem.empty()) return file_failure(path, problem);
  return std::move(contents.text);
}

std::optional<Failure> for_each_line(const std::string& path, const LineVisitor& visit) {
  const Fd file = open_input(path);
  if (!file) return file_failure(path, error_text(errno));
  std::string block(64 * kib, '\0');
  std::string line;
  bool is_rest = false;
  for (bool at_start = true;;) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return file_failure(path, error_text(errno));
    if (count == 0) break;
    std::string_view unread(block.data(), static_cast<size_t>(count));
    if (std::exchange(at_start, false) && !encoding_problem(unread).empty()) {
      return file_failure(path, encoding_problem(unread));
    }
    while (!unread.empty()) {
      const std::string_view piece = before(unread, '\n');
      const bool ends_line = piece.size() < unread.size();
      line += piece;
      unread.remove_prefix(piece.size() + (ends_line ? 1 : 0));
      if (!ends_line && line.size() < max_line_size) continue;
      visit(line, std::exchange(is_rest, !ends_line));
      line.clear();
    }
  }
  if (!line.empty()) visit(line, is_rest);
  return std::nullopt;
}

}  // namespace fc
