// slurm.conf's syntax: lines of Key=Value, with comments, quotes and continuation.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace fc {

struct Setting {
  std::string key;
  std::string value;
  size_t line = 0;
};

struct SyntaxError {
  size_t line = 0;
  std::string message;
};

// A line with an error is left out, and the lines around it are still read.
struct SettingLines {
  std::vector<std::vector<Setting>> lines;
  std::vector<SyntaxError> errors;
};

SettingLines read_settings(std::string_view text);

}  // namespace fc
