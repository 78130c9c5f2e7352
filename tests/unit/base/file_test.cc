#include <sys/stat.h>

#include "base/file.h"
#include "fixtures.h"

namespace fc {
namespace {

TEST(File, AbsentIsKeptApartFromUnreadable) {
  const Scratch scratch;
  const std::string file = scratch.write("file", "12345");
  EXPECT_EQ(read_file(file, 5).text, "12345");
  EXPECT_EQ(read_file(scratch.path("none"), 5).status, FileText::Status::absent);
  EXPECT_EQ(read_file(file + "/below", 5).status, FileText::Status::absent);
  EXPECT_EQ(read_file(scratch.root(), 5).status, FileText::Status::unreadable);
}

TEST(File, OneThatIsTooLongIsRefusedAndNotCutShort) {
  const Scratch scratch;
  const FileText file = read_file(scratch.write("file", "12345"), 4);
  EXPECT_EQ(file.text, "");
  EXPECT_THAT(file.error, HasSubstr("limit of 4 bytes"));
}

TEST(File, AFifoIsRefusedWithoutWaitingForAWriter) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo(scratch.path("fifo").c_str(), 0600), 0);
  EXPECT_EQ(read_file(scratch.path("fifo"), kib).error, "not a regular file");
}

TEST(File, ReplacingOneChangesItsIdentityAndLeavesNoDraft) {
  const Scratch scratch;
  const std::string path = scratch.write("file", "old");
  const std::string identity = file_identity(path);
  ASSERT_TRUE(replace_file(path, "new"));
  EXPECT_EQ(read_file(path, kib).text, "new");
  EXPECT_NE(file_identity(path), identity);
  scratch.write("folder/inside", "");
  EXPECT_FALSE(replace_file(scratch.path("folder"), "new"));
  EXPECT_THAT(list_folder(scratch.root()), ElementsAre("file", "folder"));
}

}  // namespace
}  // namespace fc
