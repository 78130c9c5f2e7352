#include <unistd.h>

#include <csignal>

#include "base/child.h"
#include "fixtures.h"

namespace fc {
namespace {

Result<std::string> first_line_of(const std::string& script) {
  auto child = Child::start({"/bin/sh", "-c", script}, {{"PATH", "/usr/bin:/bin"}});
  if (!child) return child.failure();
  return child->read_line(ample_time());
}

TEST(Text, AShellReadsAQuotedWordBackUnchanged) {
  for (const char* word : {"plain", "", "a b", "it's", "$HOME;`id`", "*", "~", "a\\b\"c"}) {
    EXPECT_EQ(*first_line_of("printf '<%s>\\n' " + shell_quote(word)), cat('<', word, '>'));
  }
}

TEST(Child, AnswersLineByLine) {
  auto child = Child::start({"/bin/cat"}, {});
  child->write_line("one\ntwo");
  EXPECT_EQ(*child->read_line(ample_time()), "one");
  EXPECT_EQ(*child->read_line(ample_time()), "two");
  EXPECT_EQ(failure_of(child->read_line(Clock::now())), "did not finish in time");
}

TEST(Child, SaysHowItsOutputEnded) {
  EXPECT_THAT(failure_of(Child::start({"/no/such/helper"}, {})), HasSubstr("could not be started"));
  EXPECT_EQ(failure_of(first_line_of("exit 3")), "exited with status 3");
  EXPECT_THAT(failure_of(first_line_of("ulimit -c 0; kill -SEGV $$")), StartsWith("crashed"));
  EXPECT_EQ(failure_of(first_line_of("exec cat /dev/zero")), "wrote more than 1 MiB");
}

TEST(Child, InheritsNoDescriptor) {
  const Fd inheritable(dup2(STDERR_FILENO, 100));
  EXPECT_EQ(*first_line_of("test -e /proc/self/fd/100; echo $?"), "1");
}

TEST(Child, IsKilledWhenItsOwnerGoes) {
  const auto pid = to_number<pid_t>(*first_line_of("echo $$; exec sleep 300"));
  ASSERT_TRUE(pid);
  reap(*pid, ample_time());
  EXPECT_NE(kill(*pid, 0), 0);
}

}  // namespace
}  // namespace fc
