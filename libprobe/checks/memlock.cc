// The memlock group: will the tasks be allowed to lock the memory that RDMA needs?
#include "checks/checks.h"

namespace fc {
namespace {

void explain_limit(Finding& finding, const Memlock& limit, uint64_t needed) {
  if (limit.from_submitter) {
    finding
        .note(cat("the limit comes from the submitting shell, through PropagateResourceLimits; "
                  "the node would allow ",
                  format_size(limit.hard)))
        .advise(
            "run `ulimit -l hard` before you submit, or pass --propagate=NONE; an "
            "administrator can set PropagateResourceLimitsExcept=MEMLOCK");
  }
  if (!limit.from_submitter || limit.hard < needed) {
    finding.note(cat("slurmd's own limit is ",
                     format_size(limit.from_submitter ? limit.hard : limit.soft),
                     ", and its tasks inherit it"));
    finding.help.clear();
  }
  if (limit.ceiling > limit.soft && limit.ceiling >= needed) finding.offer({{}, true, false});
}

// The most that this job is sure to register.
uint64_t sure_need(const Evidence& evidence) {
  const Facts& facts = evidence.facts;
  const bool on_ucx = uses_ucx(facts, evidence.route);
  // Within one node, only UCX's start touches the adapter.
  if (!facts.spans_nodes()) return on_ucx ? registration_at_start : 0;
  const bool is_tuned = std::ranges::any_of(facts.environment().variables(), [](const auto& entry) {
    const std::string& name = entry.first;
    return starts_with_any(name, {"UCX_", "FI_OFI_RXM_", "FI_VERBS_"}) &&
           (name.ends_with("_BUFS_GROW") || name.ends_with("_SEG_SIZE") ||
            name.ends_with("_MAX_BUFS") || name.ends_with("_BUFFER_SIZE"));
  });
  if (is_tuned) return registration_at_start;
  const bool only_ud =
      on_ucx && evidence.route.is_rdma() &&
      std::ranges::none_of(facts.live.ucx->resources, [](const UcxResource& resource) {
        return starts_with_any(resource.transport, {"rc_", "dc_"});
      });
  return only_ud ? registration_for_ud : registration_for_rc;
}

uint64_t smallest_refused(const VerbsAnswer& verbs) {
  uint64_t smallest = unlimited;
  for (const VerbsDevice& device : verbs.devices) {
    if (device.refused_bytes != 0) smallest = std::min(smallest, device.refused_bytes);
  }
  return smallest;
}

}  // namespace

void check_memlock(const Evidence& evidence, Findings& out) {
  const Facts& facts = evidence.facts;
  const Memlock& limit = facts.launch.memlock;
  const auto& minimum = evidence.policy.min_memlock;
  if (minimum && limit.soft < *minimum && evidence.rdma_is_needed()) {
    explain_limit(raise(out, "memlock.low", format_size(limit.soft), format_size(*minimum)), limit,
                  *minimum);
    return;
  }
  if (!facts.live.verbs) return;
  const uint64_t refused = smallest_refused(*facts.live.verbs);
  // A job on TCP locks nothing, unless the limit itself is what hid the adapter from it.
  const bool needs_none =
      evidence.route.is_tcp() && (evidence.route.tcp_by_choice || refused > registration_at_start ||
                                  !uses_ucx(facts, evidence.route));
  if (refused == unlimited || needs_none || evidence.policy.fabric == Fabric::tcp) return;
  const bool is_mpi = facts.program.kind == ProgramKind::mpi;
  const bool is_sure = refused <= sure_need(evidence);
  if (is_mpi && !is_sure && !facts.spans_nodes()) return;
  Finding& finding =
      raise(out, "memlock.registration", format_size(limit.soft), format_size(refused));
  finding.sure_if(is_sure && evidence.rdma_is_needed()).probed();
  explain_limit(finding, limit, refused);
}

}  // namespace fc
