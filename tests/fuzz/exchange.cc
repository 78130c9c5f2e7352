#include "protocol/exchange.h"

#include "base/wire.h"
#include "step/decider.h"
#include "step/participant.h"
#include "targets.h"

namespace fc::fuzz {
namespace {

template <class T>
std::optional<T> decode_stably(std::string_view bytes) {
  auto value = decode<T>(bytes);
  if (!value) return value;
  const auto again = decode<T>(encode(*value));
  require(again && encode(*again) == encode(*value), "what was decoded survives the wire");
  return value;
}

// Every round gets the same answer, so no repair helps, and the decider must still come to an end.
void decide(const Summary& summary) {
  static const Strings names{"n1", "n2", "n3", "n4", "n5", "n6", "n7", "n8"};
  // As in Participant::collect.
  if (!(summary.nodes - NodeSet::first_n(names.size())).empty()) return;
  Summary merged{.nodes = {0}};
  merged.merge(summary);
  merged.trim();
  Decider decider({.mode = Mode::fix, .depth = Depth::connect}, names, false);
  for (size_t round = 0; !decider.hear(merged).is_final(); ++round) {
    require(round < RepairSearch::max_trials + 2, "the rounds end");
  }
  require_clean_report(decider.verdict().findings, names);
}

}  // namespace

// The input is tried as each kind of message and payload.
void exchange(std::string_view input) {
  decode_stably<Message>(input);
  decode_stably<Delivery>(input);
  decode_stably<Order>(input);
  decode_stably<Conclusion>(input);
  if (const auto summary = decode_stably<Summary>(input)) decide(*summary);
}

}  // namespace fc::fuzz
