// All of libfabricprobe. docs/library.md is the guide.
#pragma once

#include "fabricprobe/diagnose.h"
#include "fabricprobe/doctor.h"
#include "fabricprobe/launch.h"
#include "fabricprobe/node.h"
#include "fabricprobe/site.h"
#include "fabricprobe/status.h"
