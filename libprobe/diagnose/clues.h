// What a job's output or a ticket has shown so far, by the names that the rules use.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/text.h"

namespace fc {

struct Sighting {
  // The first line that showed the clue, or a description. It is printable.
  std::string text;
  uint64_t lines = 1;
  // The first few hosts that printed it.
  Strings hosts = {};
};

// The names are literals.
using Clues = std::map<std::string_view, Sighting>;

}  // namespace fc
