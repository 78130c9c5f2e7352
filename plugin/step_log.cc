#include "step_log.h"

#include <fcntl.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/syslog_sink.h>

#include <ctime>

#include "base/file.h"
#include "base/json.h"

namespace fc {
namespace {

constexpr int log_format = 1;
constexpr size_t max_host_text = 2 * kib;

// spdlog's own file sink follows links, and may split a line between the writes of two steps.
class AppendSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit AppendSink(std::string path) : path_(std::move(path)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    const Fd file(open(path_.c_str(),
                       O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                       S_IRUSR | S_IWUSR | S_IRGRP));
    write_all(file.get(),
              cat(std::string_view(message.payload.data(), message.payload.size()), '\n'));
  }
  void flush_() override {}

  std::string path_;
};

std::string time_now() {
  const time_t now = time(nullptr);
  tm parts{};
  std::array<char, 32> text{};
  return {text.data(), strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&now, &parts))};
}

std::string line_of(const Step& step, const Strings& names, const LogEntry& entry) {
  const auto clean = [](const std::string& text) { return printable(text, LogEntry::max_text); };
  using Object = nlohmann::ordered_json;
  Object findings = Object::array();
  for (const LoggedFinding& finding : entry.findings) {
    if (findings.size() == LogEntry::max_items) break;
    const NodeSet nodes = finding.nodes & NodeSet::first_n(names.size());
    findings.push_back({{"name", finding.id.name()},
                        {"level", name_of(finding.level)},
                        {"nodes", printable(nodes.fold(names), max_host_text)},
                        {"message", clean(finding.message)},
                        {"repairable", finding.is_repairable}});
  }
  Strings repairs;
  for (const std::string& repair : entry.repairs) {
    if (repairs.size() < LogEntry::max_items) repairs.push_back(clean(repair));
  }
  const Object line{{"format", log_format},
                    {"time", time_now()},
                    {"job", step.job},
                    {"step", after(step.name(), ".")},
                    {"user", clean(user_name(step.uid))},
                    {"uid", step.uid},
                    {"partition", clean(step.partition)},
                    {"nodes", printable(step.node_list, max_host_text)},
                    {"node_count", step.nodes},
                    {"mode", name_of(step.policy.mode)},
                    {"outcome", name_of(entry.outcome)},
                    {"program", clean(entry.program)},
                    {"findings", findings},
                    {"repairs", repairs},
                    {"seconds", static_cast<double>(entry.microseconds) / std::micro::den}};
  return line.dump();
}

}  // namespace

void write_log(const Step& step, const Strings& names, const LogEntry& entry) {
  spdlog::logger logger("fabric-check");
  if (!step.policy.log_file.empty()) {
    logger.sinks().push_back(
        std::make_shared<AppendSink>(with_node_name(step.policy.log_file, step.node)));
  }
  if (step.policy.syslog) {
    logger.sinks().push_back(
        std::make_shared<spdlog::sinks::syslog_sink_st>("fabric-check", 0, LOG_DAEMON, false));
  }
  if (logger.sinks().empty()) return;
  // Its default would print to the user's stderr.
  logger.set_error_handler([](const std::string&) {});
  logger.log(entry.outcome == Outcome::ok ? spdlog::level::info : spdlog::level::warn,
             spdlog::string_view_t(line_of(step, names, entry)));
}

}  // namespace fc
