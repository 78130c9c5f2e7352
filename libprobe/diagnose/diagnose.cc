#include "diagnose/diagnose.h"

#include <cstring>

namespace fc {
namespace {

constexpr size_t max_quote = 180;
constexpr size_t max_hosts_kept = 8;

// Symptoms by their first four bytes, so that a line is scanned once however many there are.
class SymptomIndex {
 public:
  static constexpr size_t key_size = sizeof(uint32_t);

  SymptomIndex() : buckets_(size_t{1} << bits) {
    for (const Symptom& symptom : symptoms()) buckets_[hash(symptom.text)].push_back(&symptom);
  }
  const std::vector<const Symptom*>& candidates(std::string_view text) const {
    return buckets_[hash(text)];
  }

 private:
  static constexpr unsigned bits = 12;
  static uint32_t hash(std::string_view text) {
    uint32_t key = 0;
    std::memcpy(&key, text.data(), key_size);
    return (key * 0x9e3779b1U) >> (32 - bits);
  }

  std::vector<std::vector<const Symptom*>> buckets_;
};

// UCX and Open MPI start their lines with "[host:pid".
std::string host_in(std::string_view line) {
  constexpr size_t longest_prefix = 120;
  for (line = line.substr(0, longest_prefix); !(line = after(line, "[")).empty();) {
    const size_t end = line.find_first_of(":] ");
    if (is_letter(line.front()) && end < line.size() - 1 && line[end] == ':' &&
        is_digit(line[end + 1])) {
      return printable(line.substr(0, end), 64);
    }
  }
  return {};
}

// The part of the line around position `at`.
std::string quote(std::string_view line, size_t at) {
  constexpr size_t lead = max_quote / 2;
  if (line.size() <= max_quote || at <= lead) return printable(trim(line), max_quote);
  return "..." + printable(trim(line.substr(at - lead)), max_quote);
}

bool holds(const Rule& rule, const Clues& clues) {
  const auto is_seen = [&](const std::string& clue) { return clues.contains(clue); };
  return std::ranges::all_of(split(rule.needs, " "), is_seen) &&
         std::ranges::none_of(split(rule.unless, " "), is_seen);
}

}  // namespace

void Diagnoser::add_line(std::string_view line) {
  static const SymptomIndex index;
  // Each is tried once in a line, which keeps the cost linear, and a clue counts once in a line.
  std::vector<const Symptom*> tried;
  std::vector<std::string_view> found;
  for (size_t at = 0; at + SymptomIndex::key_size <= line.size(); ++at) {
    const std::string_view rest = line.substr(at);
    for (const Symptom* symptom : index.candidates(rest)) {
      if (!rest.starts_with(symptom->text) || has(tried, symptom)) continue;
      tried.push_back(symptom);
      if (has(found, symptom->clue) || !contains(line, symptom->with)) continue;
      found.push_back(symptom->clue);
      add_clue(symptom->clue, line, at);
    }
  }
  const std::string_view own_error = after(line, "fabric-check: error[");
  if (!own_error.empty()) {
    if (const auto finding = FindingId::named(before(own_error, ']'))) {
      reported_.try_emplace(*finding, Sighting{quote(line, 0)});
    }
  }
  ticket_.add_line(line);
}

void Diagnoser::add_clue(std::string_view clue, std::string_view line, size_t at) {
  const auto [entry, is_new] = clues_.try_emplace(clue);
  Sighting& evidence = entry->second;
  if (is_new) {
    evidence.text = quote(line, at);
  } else {
    ++evidence.lines;
  }
  // One more than is shown, to know that there are more.
  if (evidence.hosts.size() > max_hosts_kept) return;
  if (const std::string host = host_in(line); !host.empty()) add_once(evidence.hosts, host);
}

Diagnosis Diagnoser::conclude() const {
  Clues clues = clues_;
  ticket_.add_clues(clues);
  Diagnosis diagnosis;
  std::vector<Cause>& causes = diagnosis.causes;
  for (const auto& [finding, evidence] : reported_) {
    causes.push_back({finding,
                      Confidence::likely,
                      "fabric-check reported this before the launch",
                      {evidence},
                      cat("fabric-check explain ", finding.name())});
  }
  for (const Rule& rule : rules()) {
    const bool is_known = std::ranges::find(causes, rule.finding, &Cause::finding) != causes.end();
    if (is_known || !holds(rule, clues)) continue;
    Cause cause{rule.finding, rule.confidence, cat(rule.reason), {}, cat(rule.next)};
    for (const std::string& clue : split(rule.needs, " ")) {
      Sighting& evidence = cause.evidence.emplace_back(clues.at(clue));
      if (evidence.hosts.size() > max_hosts_kept) evidence.hosts.back() = "...";
    }
    causes.push_back(std::move(cause));
  }
  std::ranges::stable_sort(causes, {}, &Cause::confidence);
  for (const Noise& noise : noises()) {
    if (clues.contains(noise.clue)) diagnosis.harmless.emplace_back(noise.reason);
  }
  return diagnosis;
}

Diagnosis diagnose(std::string_view text) {
  Diagnoser diagnoser;
  for (; !text.empty(); text = after(text, "\n")) diagnoser.add_line(before(text, '\n'));
  return diagnoser.conclude();
}

Strings symptoms_of(FindingId finding) {
  Strings texts;
  for (const Rule& rule : rules()) {
    if (rule.finding != finding) continue;
    for (const Symptom& symptom : symptoms()) {
      if (symptom.clue != before(rule.needs, ' ')) continue;
      add_once(texts,
               cat(trim(symptom.text), symptom.with.empty() ? "" : " ... ", trim(symptom.with)));
    }
  }
  return texts;
}

}  // namespace fc
