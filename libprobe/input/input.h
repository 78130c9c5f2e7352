// Files that a person names on the command line. They may be pipes, and "-" is standard input.
// A file that is compressed with gzip, bzip2, xz, zstd or zip is unpacked as it is read.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace fc {

constexpr size_t max_line_size = mib;

// Fails beyond `limit` bytes of unpacked text. Each failure starts with the file's name.
Result<std::string> read_input(const std::string& path, size_t limit);

// `is_rest` marks the further pieces of a line that is longer than `max_line_size`.
using LineVisitor = std::function<void(std::string_view line, bool is_rest)>;

// Visits each line without its line end, and never holds more than one. The files of an
// archive follow each other. A byte-order mark is dropped, and UTF-16 that has one becomes UTF-8.
std::optional<Failure> for_each_line(const std::string& path, const LineVisitor& visit);

// The file's name, fit for a message.
std::string input_name(std::string_view path);
// A failure that starts with the file's name.
Failure file_failure(std::string_view path, std::string_view cause);

}  // namespace fc
