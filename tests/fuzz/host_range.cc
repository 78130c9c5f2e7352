#include "base/host_range.h"

#include "targets.h"

namespace fc::fuzz {

void host_range(std::string_view input) {
  const auto range = HostRange::parse(input);
  if (!range) return require_printable(range.failure().message);
  require(range->size() <= max_hosts, "the range is within the limit");
  if (range->size() > 64) return;
  const Strings names = range->expand();
  require(names.size() == range->size(), "it has as many names as it says");
  for (const std::string& name : names) require(range->contains(name), "it holds each name");
  // Folding adds brackets, which can take a name past the limit on length.
  if (const auto folded = HostRange::parse(fold_hosts(names))) {
    require(folded->expand() == names, "folding keeps the names");
  }
}

}  // namespace fc::fuzz
