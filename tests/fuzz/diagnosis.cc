#include "diagnose/diagnose.h"
#include "targets.h"

namespace fc::fuzz {

// The input is a failed job's output, or a ticket.
void diagnosis(std::string_view input) {
  const Diagnosis found = *diagnose(input);
  std::ranges::for_each(found.harmless, require_printable);
  for (const Cause& cause : found.causes) {
    require(!cause.evidence.empty(), "each cause has evidence");
    require_printable(cause.reason + cause.next + cause.nodes + join(cause.evidence, ""));
  }
}

}  // namespace fc::fuzz
