// The variables that put the library of rank/ into a program, and lead it to its step.
#pragma once

#include "base/environment.h"

namespace fc {

// The plugin's arguments, one to a line, for an agent that has no slurmstepd to ask.
constexpr const char* salloc_arguments_variable = "FABRIC_CHECK_SALLOC_ARGUMENTS";

// The name of the one that holds the path of this step's socket.
std::string rank_variable(const Environment& environment);

// None if the library is not installed in `libexec`, since every program's loader would complain.
VariableChanges preload_variables(const std::string& libexec, const Environment& environment);

}  // namespace fc
