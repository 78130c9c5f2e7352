#include "diagnose/evidence.h"

#include "diagnose/origin.h"

namespace fc {
namespace {

constexpr size_t passage_size = 256 * kib;
// What a symptom may need to see on either side of its anchor.
constexpr size_t surroundings = 4 * kib;
constexpr size_t max_quote = 180;
constexpr size_t max_words_kept = 16;
constexpr size_t max_hosts_kept = 1024;
constexpr size_t max_host_size = 64;
// Separate runs in one output print their start-up lines further apart than this.
constexpr uint64_t close_together = 600;

void add_host(Hosts& hosts, std::string_view host) {
  if (!host.empty() && hosts.size() < max_hosts_kept && !hosts.contains(host)) hosts.emplace(host);
}

void narrow_involved(std::optional<Strings>& always, std::string_view host, std::string_view peer) {
  if (peer.empty()) return;
  if (!always) always = Strings{cat(host), cat(peer)};
  std::erase_if(*always, [&](const std::string& known) {
    return known.empty() || (known != host && known != peer);
  });
}

// The symptoms' anchors in their order, and then the ticket's openers.
Strings texts_to_search_for() {
  Strings texts;
  for (const Symptom& symptom : knowledge().symptoms) texts.push_back(symptom.pattern.anchor());
  for (const std::string& opener : Ticket::openers()) texts.push_back(compact_form(opener));
  return texts;
}

}  // namespace

Result<EvidenceReader> EvidenceReader::start() {
  static const auto search = TextSearch::prepare(texts_to_search_for());
  if (!search) return search.failure();
  return EvidenceReader(*search);
}

void EvidenceReader::add_line(std::string_view line) {
  passage_.add_line(line);
  const size_t size = passage_.lines().size();
  if (size < passage_size) return;
  read_passage(size - surroundings);
  const size_t spent = read_until_ - surroundings;
  dropped_ += passage_.in_compact(spent);
  passage_.drop_front(spent);
  read_until_ -= spent;
  ticket_until_ -= std::min(ticket_until_, spent);
}

Clues EvidenceReader::finish() && {
  read_passage(passage_.lines().size());
  ticket_.add_clues(clues_);
  clues_["end"].first = dropped_ + passage_.compact().size();
  return std::move(clues_);
}

void EvidenceReader::read_passage(size_t until) {
  const std::vector<Symptom>& symptoms = knowledge().symptoms;
  passage_.compact_lines();
  const size_t already_read = passage_.in_compact(read_until_);
  read_ticket_lines(ticket_until_, until);
  search_.search(passage_.compact().substr(0, passage_.in_compact(until)),
                 [&](size_t which, size_t end) {
                   if (end <= already_read) return;
                   if (which < symptoms.size()) {
                     if (symptoms[which].pattern.matches(passage_, end, match_)) add_match(which);
                   } else if (const size_t at = passage_.in_lines(end - 1); at >= ticket_until_) {
                     ticket_.expect_line();
                     read_ticket_lines(passage_.line_start(at, at - ticket_until_), until);
                   }
                 });
  read_until_ = until;
}

void EvidenceReader::read_ticket_lines(size_t from, size_t until) {
  while (from < until && ticket_.wants_line()) {
    const std::string_view line = before(passage_.lines().substr(from), '\n');
    ticket_.add_line(line);
    ticket_until_ = from += line.size() + 1;
  }
}

void EvidenceReader::add_match(size_t which) {
  constexpr size_t longest_prefix = 300;
  const size_t at = passage_.in_lines(match_.start);
  const size_t start = passage_.line_start(at, longest_prefix);
  const std::string_view printer = host_that_printed(
      before(passage_.lines().substr(start, at - start + max_host_size), '\n'), at - start);
  const Strings& clues = knowledge().symptoms[which].clues;
  if (clues.front() == "reported") {
    const auto finding = FindingId::named(match_.words.front().text);
    if (finding) add_sighting(clues_[finding->name()], printer);
  }
  std::vector<Sighting*>& sightings = sightings_of_symptoms_[which];
  while (sightings.size() < clues.size()) sightings.push_back(&clues_[clues[sightings.size()]]);
  for (Sighting* sighting : sightings) add_sighting(*sighting, printer);
}

void EvidenceReader::add_sighting(Sighting& sighting, std::string_view printer) const {
  const uint64_t start = dropped_ + match_.start;
  if (sighting.text.empty()) {
    sighting.text = quote_match();
    sighting.first = start;
  } else if (start >= sighting.last) {
    // Otherwise two symptoms have matched the same message.
    ++sighting.lines;
    sighting.is_repeated = sighting.is_repeated || start - sighting.last < close_together;
  }
  sighting.last = std::max(sighting.last, dropped_ + match_.end);

  std::string_view named;
  std::string_view peer;
  for (const Match::Word& word : match_.words) {
    if (word.name == "node" || word.name == "peer") {
      (word.name == "node" ? named : peer) = short_host(word.text).substr(0, max_host_size);
    } else if (Strings& kept = sighting.words[word.name]; kept.size() < max_words_kept) {
      add_once(kept, word.text);
    }
  }
  printer = printer.substr(0, max_host_size);
  add_host(sighting.printers, printer);
  add_host(sighting.named, named);
  add_host(sighting.peers, peer);
  narrow_involved(sighting.always_involved, printer, peer);
}

// The lines of the match as one, or as much of them as fits.
std::string EvidenceReader::quote_match() const {
  const std::string_view lines = passage_.lines();
  const size_t at = passage_.in_lines(match_.start);
  const size_t end = lines.find('\n', passage_.in_lines(match_.end - 1));
  size_t start = passage_.line_start(at, max_quote);
  const bool is_cut = end - start > max_quote && at - start > max_quote / 2;
  if (is_cut) start = at - max_quote / 2;
  const Strings words = split(lines.substr(start, std::min(end - start, surroundings)), " \t\n");
  return (is_cut ? "..." : "") + printable(join(words, " "), max_quote);
}

}  // namespace fc
