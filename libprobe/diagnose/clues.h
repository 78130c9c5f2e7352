// What a job's output or a ticket has shown so far, by the names that the rules use.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/text.h"

namespace fc {

using Hosts = std::set<std::string, std::less<>>;

struct Sighting {
  // The first line that showed the clue, or a description. It is printable.
  std::string text;
  uint64_t lines = 1;
  // How many characters of the output come before the first sighting, and before the last one's
  // end. White space is not counted.
  uint64_t first = 0;
  uint64_t last = 0;
  // It was seen twice close together, as when several ranks print it.
  bool is_repeated = false;
  // The first few different words that the symptoms kept, by name.
  std::map<std::string_view, Strings> words = {};
  // The hosts that printed it, that its text is about, and that those could not reach.
  Hosts printers = {};
  Hosts named = {};
  Hosts peers = {};
  // Those that were at one end or the other each time that a peer was named.
  std::optional<Strings> always_involved = {};
};

// The names last as long as the program.
using Clues = std::map<std::string_view, Sighting>;

}  // namespace fc
