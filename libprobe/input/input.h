// Files that a person names on the command line. They may be pipes, and "-" is standard input.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace fc {

constexpr size_t max_line_size = mib;

// Fails beyond `limit` bytes. Each failure starts with the file's name.
Result<std::string> read_input(const std::string& path, size_t limit);

// `is_rest` marks the further pieces of a line that is longer than `max_line_size`.
using LineVisitor = std::function<void(std::string_view line, bool is_rest)>;

// Visits each line without its line end, and never holds more than one.
std::optional<Failure> for_each_line(const std::string& path, const LineVisitor& visit);

// The file's name, fit for a message.
std::string input_name(std::string_view path);
// A failure that starts with the file's name.
Failure file_failure(std::string_view path, std::string_view cause);

}  // namespace fc
