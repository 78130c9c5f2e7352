// The knowledge behind `diagnose`: which texts show which clues (symptoms.json), and what clues
// mean together (rules.json). docs/diagnose.md describes both files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/pattern.h"
#include "findings/catalogue.h"

namespace fc {

struct Symptom {
  std::string text;
  Pattern pattern;
  Strings clues;
  std::string library;
  std::string releases;
};

// One of these clues must have been seen, in this manner.
struct Need {
  enum class Manner { any, repeated, one_node, one_peer };
  Strings clues;
  Manner manner = Manner::any;
  bool operator==(const Need&) const = default;
};

struct Rule {
  // A harmless message has none.
  std::optional<FindingId> finding;
  // The first need is the message that the rule is about.
  std::vector<Need> needs;
  Strings unless;
  // If one of these came first, the message is its consequence.
  Strings unless_after;
  // Several faults give the same text.
  bool is_only_possible = false;
  // Jobs that succeed can print the text too.
  bool is_survivable = false;
  // Which hosts are at fault: "named", "peer", "odd" or "none". By default those that the text
  // names, or else those that printed it.
  std::string nodes;
  std::string says;
  std::string help;
};

struct Knowledge {
  std::vector<Symptom> symptoms;
  // Each that holds is reported.
  std::vector<Rule> causes;
  // Texts that other faults bring about too. If no cause holds, the first of these is reported.
  std::vector<Rule> consequences;
  // Worth knowing, but they end no job.
  std::vector<Rule> asides;
  std::vector<Rule> harmless;
  // Mistakes in the data, whose entries are left out. A test requires that there are none.
  Strings mistakes;
};

const Knowledge& knowledge();

// The texts that point to this finding.
Strings symptoms_of(FindingId finding);

}  // namespace fc
