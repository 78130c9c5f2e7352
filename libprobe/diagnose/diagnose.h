// Finds the likely causes in a failed job's output, line by line and in constant memory.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/symptoms.h"
#include "diagnose/ticket.h"

namespace fc {

struct Cause {
  FindingId finding;
  Confidence confidence = Confidence::likely;
  std::string reason;
  std::vector<Sighting> evidence;
  // The next command to run.
  std::string next;
};

struct Diagnosis {
  // The best supported first.
  std::vector<Cause> causes;
  Strings harmless;
};

class Diagnoser {
 public:
  void add_line(std::string_view line);
  Diagnosis conclude() const;

 private:
  void add_clue(std::string_view clue, std::string_view line, size_t at);

  Clues clues_;
  Ticket ticket_;
  // The errors that fabric-check itself reported in this output.
  std::map<FindingId, Sighting> reported_;
};

Diagnosis diagnose(std::string_view text);

// The texts that point to this finding.
Strings symptoms_of(FindingId finding);

}  // namespace fc
