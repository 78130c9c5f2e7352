// Trials as the search sees them: some changes, some nodes, and what came of it.
#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <map>
#include <vector>

namespace fc::doctor {

// Positions in the list of candidate changes, and in the launch's list of nodes.
using Changes = std::vector<size_t>;
using Nodes = std::vector<size_t>;

struct Trial {
  Changes changes;
  Nodes nodes;
  auto operator<=>(const Trial&) const = default;
};

// A step that Slurm refuses says nothing about the launch, and is unknown.
enum class Ending { works, fails, hangs, unknown };
inline bool is_broken(Ending ending) { return ending == Ending::fails || ending == Ending::hangs; }

// A trial that only steers the search may be called a hang sooner than one that an answer rests on.
enum class Care { quick, patient };

// Runs trials that share no node, side by side. It returns nothing once time is up.
using RunRound = std::function<std::vector<Ending>(const std::vector<Trial>&, Care)>;

// Packs trials into rounds, and remembers how each ended.
class Trials {
 public:
  explicit Trials(RunRound run_round) : run_round_(std::move(run_round)) {}

  void record(Trial trial, Ending ending);
  // Runs only those that have not been run.
  std::vector<Ending> outcomes(const std::vector<Trial>& trials, Care care = Care::quick);
  Ending outcome(const Trial& trial, Care care = Care::quick) { return outcomes({trial}, care)[0]; }
  std::vector<Ending> repeat(std::vector<Trial> trials, Care care);

  // All its endings, the first one first.
  std::vector<Ending> history(Trial trial) const;
  bool is_out_of_time() const { return is_out_of_time_; }

 private:
  RunRound run_round_;
  std::map<Trial, std::vector<Ending>> history_;
  bool is_out_of_time_ = false;
};

// Tells for each of several sets whether it has some property.
using TestSets = std::function<std::vector<bool>(const std::vector<std::vector<size_t>>&)>;

// `members` have the property together, and the empty set lacks it. Returns a subset that has it
// and can spare no member, preferring early members. Each member that it keeps takes a logarithmic
// number of tests of `width` sets. It gives up, with an empty set, on needing more than `limit`.
std::vector<size_t> smallest_subset(std::vector<size_t> members, size_t width, size_t limit,
                                    const TestSets& test);

std::vector<size_t> without(std::vector<size_t> members, size_t member);

}  // namespace fc::doctor
