#include "diagnose/diagnose.h"

#include "diagnose/evidence.h"
#include "diagnose/wording.h"

namespace fc {
namespace {

// In characters: more than the rest of a library's message, and more than that with its error
// stack.
constexpr uint64_t more_than_a_message = 800;
constexpr uint64_t more_than_an_error_stack = 1500;
// With two hosts, neither is the odd one.
constexpr size_t fewest_hosts_to_compare = 3;

using Sightings = std::vector<const Sighting*>;

class Reasoner {
 public:
  explicit Reasoner(const Clues& clues) : clues_(clues) {
    for (const auto& [name, sighting] : clues) {
      hosts_.insert(sighting.printers.begin(), sighting.printers.end());
      hosts_.insert(sighting.named.begin(), sighting.named.end());
    }
  }

  Diagnosis conclude() && {
    const Knowledge& known = knowledge();
    add_own_reports();
    for (const Rule& rule : known.causes) apply(rule, Confidence::likely);
    // Rules that follow each other with the same needs are one message's possible causes.
    const Rule* chosen = nullptr;
    for (const Rule& rule : known.consequences) {
      const bool is_alternative = chosen != nullptr && rule.needs == chosen->needs;
      if (has_error() && !is_alternative) break;
      if (apply(rule, Confidence::likely) && has_error()) chosen = &rule;
    }
    for (const Rule& rule : known.asides) apply(rule, Confidence::aside);
    std::ranges::stable_sort(diagnosis_.causes, {}, &Cause::confidence);
    for (const Rule& rule : known.harmless) {
      if (!evidence_for(rule).empty()) diagnosis_.harmless.push_back(rule.says);
    }
    return std::move(diagnosis_);
  }

 private:
  const Sighting* find(std::string_view clue) const {
    const auto found = clues_.find(clue);
    return found == clues_.end() ? nullptr : &found->second;
  }

  bool has_error() const {
    return std::ranges::any_of(diagnosis_.causes, [](const Cause& cause) {
      return cause.confidence != Confidence::aside;
    });
  }

  bool was_seen_so(const Sighting& sighting, Need::Manner manner) const {
    if (manner == Need::Manner::any) return true;
    if (manner == Need::Manner::repeated) return sighting.is_repeated;
    if (sighting.lines < 2 || odd_host(sighting).empty()) return false;
    if (manner == Need::Manner::one_node) return hosts_.size() >= fewest_hosts_to_compare;
    Hosts involved = sighting.peers;
    involved.insert(sighting.printers.begin(), sighting.printers.end());
    return !sighting.peers.empty() && involved.size() >= fewest_hosts_to_compare;
  }

  // The earliest sighting that meets each need, or none at all if the rule does not hold.
  Sightings evidence_for(const Rule& rule) const {
    Sightings evidence;
    for (const Need& need : rule.needs) {
      const Sighting* earliest = nullptr;
      for (const std::string& clue : need.clues) {
        const Sighting* seen = find(clue);
        if (seen == nullptr || !was_seen_so(*seen, need.manner)) continue;
        if (earliest == nullptr || seen->first < earliest->first) earliest = seen;
      }
      if (earliest == nullptr) return {};
      evidence.push_back(earliest);
    }
    const auto is_seen = [&](const std::string& clue) { return find(clue) != nullptr; };
    const auto came_first = [&](const std::string& clue) {
      return is_seen(clue) && find(clue)->first < evidence.front()->first;
    };
    const bool is_ruled_out = std::ranges::any_of(rule.unless, is_seen) ||
                              std::ranges::any_of(rule.unless_after, came_first);
    return is_ruled_out ? Sightings{} : evidence;
  }

  // Whether the job got on with its work between this message and its failure, or its end.
  bool went_on_after(const Sighting& message) const {
    const Sighting* failure = find("failed");
    const uint64_t end = (failure != nullptr ? failure : find("end"))->first;
    const uint64_t much_output =
        failure != nullptr ? more_than_an_error_stack : more_than_a_message;
    const Sighting* progress = find("ran");
    return (end > message.last && end - message.last > much_output) ||
           (progress != nullptr && progress->last > message.last && progress->first < end);
  }

  // The first rule that holds for a finding speaks for it, unless it found only an aside.
  bool apply(const Rule& rule, Confidence confidence) {
    const Sightings evidence = evidence_for(rule);
    if (evidence.empty()) return false;
    Cause cause = describe_cause(rule, evidence);
    cause.confidence = rule.is_only_possible ? Confidence::possible : confidence;
    if (rule.is_survivable && went_on_after(*evidence.front())) {
      cause.confidence = Confidence::aside;
      cause.reason += "; the job went on after this";
    }
    std::vector<Cause>& causes = diagnosis_.causes;
    const auto known = std::ranges::find(causes, cause.finding, &Cause::finding);
    if (known == causes.end()) {
      causes.push_back(std::move(cause));
    } else if (known->confidence == Confidence::aside && cause.confidence != Confidence::aside) {
      *known = std::move(cause);
    }
    return true;
  }

  void add_own_reports() {
    for (const CatalogueEntry& entry : catalogue) {
      const Sighting* report = find(entry.name);
      // That one names no cause, which the rest of the output may.
      if (report == nullptr || entry.name == "mpi.init-failed") continue;
      diagnosis_.causes.push_back({.finding = *FindingId::named(entry.name),
                                   .reason = "fabric-check reported this itself",
                                   .evidence = {report->text},
                                   .next = cat("fabric-check explain ", entry.name)});
    }
  }

  const Clues& clues_;
  Hosts hosts_;
  Diagnosis diagnosis_;
};

}  // namespace

Diagnosis conclude(const Clues& clues) { return Reasoner(clues).conclude(); }

Result<Diagnosis> diagnose(std::string_view text) {
  auto reader = EvidenceReader::start();
  if (!reader) return reader.failure();
  for (; !text.empty(); text = after(text, "\n")) reader->add_line(before(text, '\n'));
  return conclude(std::move(*reader).finish());
}

}  // namespace fc
