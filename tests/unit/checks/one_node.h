// The fixture for one node's checks: a healthy launch, which each test then spoils.
#pragma once

#include "checks/checks.h"
#include "fixtures.h"
#include "machines.h"

namespace fc {

class Checks : public testing::Test {
 protected:
  // The labels of all findings; empty for a healthy launch.
  std::string found(std::string_view policy = "") const {
    Strings labels;
    for (const Finding& finding : run_checks(facts, policy_of(policy)))
      labels.push_back(label(finding));
    return join(labels, " ");
  }
  Finding first(std::string_view policy = "") const {
    return run_checks(facts, policy_of(policy)).at(0);
  }
  Strings repairs(std::string_view policy = "") const {
    Strings commands;
    for (const Repair& repair : first(policy).repairs) {
      commands.push_back(repair.raise_memlock ? "raise memlock" : repair.commands());
    }
    return commands;
  }

  void set(const char* name, std::string_view value) {
    facts.program.command.environment.set(name, value);
  }
  void name_pmi_library(const PmiLibrary& library) {
    facts.pmi.named = library;
    set("I_MPI_PMI_LIBRARY", library.path);
  }
  void use_infiniband() {
    add_infiniband(facts);
    name_pmi_library(slurm_pmi2);
  }
  void use_one_node() { facts.launch.nodes = facts.launch.job_nodes = 1; }
  void use_mpich() {
    facts.program.mpi = {.family = MpiFamily::mpich, .release = "4.0.2", .has_own_pmi1 = true};
  }
  void use_open_mpi(const char* release = "4.1.4") {
    facts.program.mpi = {MpiFamily::open_mpi, release};
    facts.launch.server = PmiServer::pmix;
    facts.live.ofi.reset();
    facts.open_mpi.components = {{"pml", {{"ob1", ""}, {"ucx", ""}}},
                                 {"btl", {{"self", ""}, {"tcp", ""}, {"vader", ""}}},
                                 {"pmix", {{"ext3x", ""}}}};
  }
  void set_mca(const char* name, const char* value, const char* file = "") {
    facts.open_mpi.parameters[name] = {name, value, file};
  }
  Port& port() { return facts.node.adapters.at(0).ports.at(0); }

  Facts facts = healthy_facts();
};

}  // namespace fc
