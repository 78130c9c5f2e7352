#include "input/input.h"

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

// A lone CR ends a line too: progress bars write them into a job's output.
class LineSplitter {
 public:
  explicit LineSplitter(const LineVisitor& visit) : visit_(visit) {}

  void add(std::string_view bytes) {
    while (!bytes.empty()) {
      if (std::exchange(follows_cr_, false) && bytes.front() == '\n') bytes.remove_prefix(1);
      const auto* end = std::ranges::find_if(bytes, [](char c) { return c == '\n' || c == '\r'; });
      const bool ends_line = end != bytes.end();
      follows_cr_ = ends_line && *end == '\r';
      line_.append(bytes.begin(), end);
      bytes = {end + (ends_line ? 1 : 0), bytes.end()};
      if (!ends_line && line_.size() < max_line_size) return;
      visit_(line_, std::exchange(is_rest_, !ends_line));
      line_.clear();
    }
  }
  void finish() {
    if (!line_.empty()) visit_(line_, is_rest_);
  }

 private:
  const LineVisitor& visit_;
  std::string line_;
  bool is_rest_ = false;
  bool follows_cr_ = false;
};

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
  LineSplitter splitter(visit);
  for (bool at_start = true;;) {
    const ssize_t count = read(file.get(), block.data(), block.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return file_failure(path, error_text(errno));
    if (count == 0) break;
    const std::string_view bytes(block.data(), static_cast<size_t>(count));
    if (std::exchange(at_start, false) && !encoding_problem(bytes).empty()) {
      return file_failure(path, encoding_problem(bytes));
    }
    splitter.add(bytes);
  }
  splitter.finish();
  return std::nullopt;
}

}  // namespace fc
