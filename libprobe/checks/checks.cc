#include "checks/checks.h"

#include "node/port.h"
#include "node/topology.h"

namespace fc {
namespace {

void append(Findings& out, Findings more) { std::ranges::move(more, std::back_inserter(out)); }

// Each stage runs only if those before it found no error, which would be the cause of its own.
void run_stages(const Evidence& evidence, const Standing& standing,
                std::initializer_list<void (*)(const Evidence&, Findings&)> stages, Findings& out) {
  for (const auto stage : stages) {
    Findings found;
    stage(evidence, found);
    std::erase_if(found, [&](const Finding& finding) {
      return evidence.policy.skips(finding.id.group()) || evidence.policy.skips(finding.id.name());
    });
    const bool is_cause = std::ranges::any_of(found, [](const Finding& finding) {
      return finding.level == Level::error && finding.basis != Basis::guessed;
    });
    grade_all(found, evidence.policy, standing);
    append(out, std::move(found));
    if (is_cause) return;
  }
}

void check_needed_ports(const Evidence& evidence, Findings& out) {
  if (evidence.facts.spans_nodes() && evidence.rdma_is_needed()) {
    append(out, check_ports(evidence.facts.node, evidence.policy));
  }
}

void check_placement(const Evidence& evidence, Findings& out) {
  const Facts& facts = evidence.facts;
  if (facts.spans_nodes() && evidence.policy.fabric != Fabric::tcp &&
      !evidence.route.tcp_by_choice) {
    append(out, check_pcie(facts.node));
  }
}

void check_programs(const Evidence& evidence, Findings& out) {
  check_program(evidence.facts.program, out);
  for (const Program& other : evidence.facts.other_programs) check_program(other, out);
}

}  // namespace

Standing standing_of(const Facts& facts, const Policy& policy) {
  const Standing doubtful{Level::error, Level::warning, false, true};
  Standing standing;
  switch (facts.program.kind) {
    case ProgramKind::plain:
      if (!policy.asked_by_name) standing.node.reset();
      break;
    case ProgramKind::opaque:
      standing = doubtful;
      standing.node =
          policy.enforce_scripts && !facts.launch.is_batch ? Level::error : Level::warning;
      break;
    case ProgramKind::launcher:
      standing = doubtful;
      break;
    case ProgramKind::missing:
    case ProgramKind::mpirun:
    case ProgramKind::mpi:
      break;
  }
  // A task prolog runs after the check, and may change any variable.
  if (facts.launch.has_task_prolog) {
    standing = {standing.node, Level::warning, false, true};
  }
  return standing;
}

Findings run_checks(const Facts& facts, const Policy& policy) {
  const Route route = find_route(facts);
  const Evidence evidence{facts, policy, route};
  const Standing standing = standing_of(facts, policy);
  Findings out;
  if (facts.launch.is_batch) {
    run_stages(evidence, standing, {check_memlock}, out);
    return out;
  }
  run_stages(evidence, standing, {check_programs}, out);
  const bool can_start = out.empty() && facts.program.mpi.has_value();
  run_stages(evidence, standing, {check_needed_ports, check_verbs, check_placement}, out);
  run_stages(evidence, standing, {check_memlock}, out);
  const bool node_is_at_fault = std::ranges::any_of(
      out, [](const Finding& finding) { return finding.id.entry().level == Level::error; });
  if (facts.program.kind == ProgramKind::mpirun || can_start) {
    run_stages(evidence, standing, {check_pmi}, out);
  }
  if (can_start && node_is_at_fault) {
    run_stages(evidence, standing, {check_mpi_settings}, out);
  } else if (can_start) {
    run_stages(evidence, standing,
               {check_mpi_settings, check_shm, check_gid_indexes, check_ucx, check_ofi,
                check_open_mpi, check_net, check_silent_tcp},
               out);
  } else if (facts.program.uses_nccl) {
    run_stages(evidence, standing, {check_gid_indexes, check_net}, out);
  }
  return out;
}

}  // namespace fc
