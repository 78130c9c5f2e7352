// Collects the clues in a job's output, in one pass and in bounded memory.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "diagnose/clues.h"
#include "diagnose/knowledge.h"
#include "diagnose/passage.h"
#include "diagnose/search.h"
#include "diagnose/ticket.h"

namespace fc {

class EvidenceReader {
 public:
  // Fails if the library that searches is missing.
  static Result<EvidenceReader> start();

  void add_line(std::string_view line);
  // An error that fabric-check itself reported is a clue with the finding's name. The clue "end"
  // marks the end of the output.
  Clues finish() &&;

 private:
  explicit EvidenceReader(TextSearch search) : search_(std::move(search)) {}

  void read_passage(size_t until);
  void read_ticket_lines(size_t from, size_t until);
  void add_match(size_t which);
  void add_sighting(Sighting& sighting, std::string_view printer) const;
  std::string quote_match() const;

  TextSearch search_;
  Passage passage_;
  // In the passage's lines: how far the symptoms have been read, and how far the ticket has.
  size_t read_until_ = 0;
  size_t ticket_until_ = 0;
  // The compact size of all that has been dropped from the passage.
  uint64_t dropped_ = 0;
  Match match_;
  Clues clues_;
  // For each symptom, its entries in `clues_`, which spares looking them up for each line.
  std::vector<std::vector<Sighting*>> sightings_of_symptoms_{knowledge().symptoms.size()};
  Ticket ticket_;
};

}  // namespace fc
