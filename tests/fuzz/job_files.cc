#include "facts/facts.h"
#include "facts/open_mpi.h"
#include "node/memlock.h"
#include "node/node.h"
#include "program/command.h"
#include "targets.h"

namespace fc::fuzz {

// The input is a --multi-prog file, an Open MPI parameter file, and the value of a variable.
void job_files(std::string_view input) {
  for (const MultiProgLine& line : parse_multi_prog(input)) line.runs(5);

  OpenMpi open_mpi;
  add_parameter_file(open_mpi, input, "mca-params.conf");
  for (const auto& [name, parameter] : open_mpi.parameters) {
    NameFilter(parameter.value).allows("tcp");
    parse_subnet(parameter.value);
  }

  require(parse_task_counts(input).size() <= 65'536, "a layout has no more nodes than a step");

  const Memlock limit =
      final_memlock({mib, 8 * mib}, {{propagated_memlock_variable, std::string(input)}}, true);
  require(limit.soft <= 8 * mib && limit.hard == 8 * mib, "no variable raises the hard limit");
}

}  // namespace fc::fuzz
