// Every report as JSON. docs/command.md lists the members.
#include "base/json.h"

#include "api/publish.h"
#include "fabricprobe/fabricprobe.h"

namespace fabricprobe {
namespace {

using fc::Json;

std::string document(Json object) {
  object["format"] = 1;
  return fc::json_text(object, 2) + '\n';
}

Json findings_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"name", finding.name},
                    {"level", fc::name_of(finding.level)},
                    {"message", finding.message},
                    {"nodes", finding.nodes},
                    {"notes", finding.notes},
                    {"help", finding.help},
                    {"repair", finding.repair}});
  }
  return list;
}

Json report_json(const Report& report) {
  return {{"ok", !report.has_error()}, {"findings", findings_json(report.findings)}};
}

Json settings_json(const ConfigReport::Settings& settings) {
  Json object = Json::object();
  for (const auto& [key, value] : settings) object[key] = value;
  return object;
}

Json step_json(const LoggedStep& step) {
  return {{"time", step.time},           {"job", step.job},
          {"step", step.step},           {"user", step.user},
          {"partition", step.partition}, {"nodes", step.nodes},
          {"mode", step.mode},           {"outcome", step.outcome},
          {"program", step.program},     {"findings", findings_json(step.findings)},
          {"repairs", step.repairs},     {"seconds", step.seconds}};
}

}  // namespace

std::string to_json(const Report& report) { return document(report_json(report)); }

std::string to_json(const LaunchReport& report) {
  Json object = report_json(report);
  object["outcome"] = report.outcome;
  object["description"] = report.description;
  return document(std::move(object));
}

std::string to_json(const NodeReport& report) {
  Json object = report_json(report);
  object["node"] = report.node;
  Json& ports = object["ports"] = Json::array();
  for (const Port& port : report.ports) {
    ports.push_back({{"name", port.name},
                     {"state", port.state},
                     {"physical_state", port.physical_state},
                     {"link_layer", port.link_layer},
                     {"rate", fc::json_of(port.rate)},
                     {"lid", port.lid},
                     {"firmware", port.firmware}});
  }
  return document(std::move(object));
}

std::string to_json(const Diagnosis& diagnosis) {
  Json object = report_json(diagnosis);
  object["lines"] = diagnosis.lines;
  object["harmless"] = diagnosis.harmless;
  return document(std::move(object));
}

std::string to_json(const Explanations& explanations) {
  Json list = Json::array();
  for (const Explanation& entry : explanations.entries) {
    list.push_back({{"name", entry.name},
                    {"level", fc::name_of(entry.level)},
                    {"subject", entry.subject},
                    {"message", entry.message},
                    {"explanation", entry.explanation},
                    {"remedy", entry.remedy},
                    {"symptoms", entry.symptoms}});
  }
  return document({{"findings", std::move(list)}});
}

std::string to_json(const ConfigReport& report) {
  Json partitions = Json::object();
  for (const auto& [name, settings] : report.partitions) partitions[name] = settings_json(settings);
  return document({{"ok", !report.has_error()},
                   {"sources", report.sources},
                   {"settings", settings_json(report.settings)},
                   {"partitions", std::move(partitions)},
                   {"plugin", report.plugin},
                   {"plugin_release", report.plugin_release},
                   {"slurm_release", report.slurm_release},
                   {"errors", report.errors},
                   {"notices", report.notices}});
}

std::string to_json(const LogSummary& summary) {
  Json steps = Json::array();
  for (const LoggedStep& step : summary.job_steps) steps.push_back(step_json(step));
  return document({{"outcomes", summary.outcomes},
                   {"by_finding", summary.by_finding},
                   {"by_node", summary.by_node},
                   {"by_user", summary.by_user},
                   {"job_steps", std::move(steps)},
                   {"first_time", summary.first_time},
                   {"last_time", summary.last_time},
                   {"damaged_lines", summary.damaged_lines},
                   {"first_damage", summary.first_damage},
                   {"newer_lines", summary.newer_lines}});
}

}  // namespace fabricprobe
