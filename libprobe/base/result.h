// The public Result type, under its short name.
#pragma once

#include "fabricprobe/result.h"

namespace fc {

using fabricprobe::Failure;
using fabricprobe::Result;

}  // namespace fc
