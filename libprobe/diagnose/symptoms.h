// The knowledge behind `diagnose`: which texts are clues, and what clues mean together.
#pragma once

#include <span>
#include <string_view>

#include "findings/catalogue.h"

namespace fc {

// A line that holds `text`, and `with` too, shows `clue`. Texts have four characters or more.
struct Symptom {
  std::string_view clue;
  std::string_view text;
  std::string_view with = {};
};

enum class Confidence {
  likely,
  possible,  // several faults give the same text
  aside,     // worth knowing, but it ends no job
};

// The first rule that holds for a finding speaks for it. Lists of clues are separated by spaces.
struct Rule {
  FindingId finding;
  Confidence confidence;
  std::string_view needs;
  std::string_view unless;
  std::string_view reason;
  std::string_view next;
};

struct Noise {
  std::string_view clue;
  std::string_view reason;
};

std::span<const Symptom> symptoms();
std::span<const Rule> rules();
std::span<const Noise> noises();

}  // namespace fc
