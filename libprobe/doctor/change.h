// One thing that a user could do differently.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "doctor/setup.h"

namespace fc::doctor {

struct Change {
  enum class Kind {
    variable,          // `name` gets `value`, or is unset
    wrapper_variable,  // the same, for one that a wrapper sets; `place` is the wrapper
    parameter,         // sed's `value` takes the variable `name` out of the parameter file `place`
    folder,            // `name` leaves LD_LIBRARY_PATH
    option,            // the option typed as `name` gives way to `value`, or to nothing
    memlock,           // the soft limit rises to the hard one
    launcher,          // srun --mpi=`value` takes mpirun's place
  };
  Kind kind = Kind::variable;
  std::string name;
  std::optional<std::string> value;
  // What the launch fails with, or without: "with UCX_TLS=self".
  std::string blame;
  std::string place = {};
  // For a parameter: variables that do what its whole file does, with the file turned off.
  VariableChanges file_as_variables = {};

  // It is about which network the messages take.
  bool chooses_transport() const;
  bool operator==(const Change&) const = default;
};

Setup changed(Setup setup, const std::vector<Change>& changes);

// Shell commands that make the changes. They end with the launch's line if that changes.
std::string commands_for(const Setup& setup, const std::vector<Change>& changes);

}  // namespace fc::doctor
