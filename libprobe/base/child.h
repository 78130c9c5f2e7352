// A program that is run under a deadline and trusted with nothing.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/deadline.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/text.h"

namespace fc {

// Runs in its own process group, with one socket to us as its standard input and output, and no
// other descriptor but /dev/null. Destroying it kills the group.
class Child {
 public:
  // `more` are given to it as its descriptors 2, 3 and so on.
  static Result<Child> start(const Strings& command, const Environment& environment,
                             std::vector<int> more = {});

  Child(Child&& other) noexcept;
  Child& operator=(Child&&) = delete;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Never waits: a child that does not read loses the line.
  void write_line(const std::string& line);
  // The next line. The failure says how the output ended: the child exited, was killed, ran past
  // the deadline, or wrote more than 1 MiB.
  Result<std::string> read_line(Deadline deadline);
  int socket() const { return socket_.get(); }
  // Kills the group, and says how the child ended.
  std::string finish();

 private:
  Child(pid_t pid, Fd socket) : pid_(pid), socket_(std::move(socket)) {}

  pid_t pid_;
  Fd socket_;
  std::string unread_;
  size_t total_read_ = 0;
};

// Kills and reaps every child of this process. For a subreaper, that is all its descendants.
void end_all_children();

// Readable once the process has ended. None if the kernel is older than 5.3.
Fd open_process(pid_t pid);

// Waits for a child until the deadline, and returns its wait status.
std::optional<int> reap(pid_t pid, Deadline deadline);

// The array that exec takes. It points into `strings`.
std::vector<char*> to_argv(const Strings& strings);

}  // namespace fc
