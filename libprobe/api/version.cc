#include "fabricprobe/report.h"

namespace fabricprobe {

std::string version() { return FABRIC_CHECK_VERSION; }

}  // namespace fabricprobe
