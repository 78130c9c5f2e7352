// Where a line of output comes from, by what libraries and collecting tools put at its start.
#pragma once

#include <string_view>

namespace fc {

struct LabelledLine {
  // pdsh's host, or the rank of `srun --label` or mpirun's tag. Empty if there is none.
  std::string_view label;
  // The line without its label, time stamps and marks of quoting.
  std::string_view text;
};

LabelledLine split_label(std::string_view line);

// The host that printed the line, or nothing. It is named in a word that starts no later than
// the message does.
std::string_view host_that_printed(std::string_view line, size_t message_start);

// A host's name without its domain or port, or an address without its port.
std::string_view short_host(std::string_view host);

}  // namespace fc
