// The deciding node's part: after each round, it says what all nodes do next. It does no I/O.
#pragma once

#include <optional>

#include "checks/summary.h"
#include "findings/verdict.h"
#include "step/repair_search.h"

namespace fc {

struct Order {
  enum class Kind : uint8_t { trial, connect, go, stop };
  friend constexpr Kind last_value(Kind /*unused*/) { return Kind::stop; }

  Kind kind = Kind::go;
  Repair repair;
  // The nodes that take part in the round that this order starts.
  NodeSet nodes;

  bool is_final() const { return kind == Kind::go || kind == Kind::stop; }
  FC_MEMBERS(kind, repair, nodes)
};

class Decider {
 public:
  // `names` lists every node of the step, and must outlive the decider.
  Decider(Policy policy, const Strings& names, bool has_task_prolog);

  // Takes the merged answers to the last order, or to the start.
  Order hear(const Summary& summary);
  // Complete once an order is final.
  const Verdict& verdict() const { return verdict_; }

 private:
  Order hear_first(const Summary& summary, PlacedFindings found);
  void hear_trial(const Summary& summary, PlacedFindings found);
  Order continue_search();
  Order conclude();

  enum class Stage { first, fresh, trial, connect };
  Policy policy_;
  const Strings& names_;
  bool has_task_prolog_;
  Stage stage_ = Stage::first;
  bool is_shallow_ = false;
  std::optional<RepairSearch> search_;
  // As the step stands, as it would with the last trial, and what the connect round adds.
  PlacedFindings unrepaired_;
  PlacedFindings repaired_;
  PlacedFindings of_paths_;
  Verdict verdict_;
};

}  // namespace fc
