// What all unit tests share: matchers, scratch files and the stand-ins.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "base/deadline.h"
#include "base/text.h"
#include "policy/site_policy.h"

namespace fc {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

// A folder that lasts as long as this object.
class Scratch {
 public:
  Scratch() : root_(testing::TempDir() + "fabric-check-XXXXXX") {
    EXPECT_NE(mkdtemp(root_.data()), nullptr);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(root_); }

  const std::string& root() const { return root_; }
  std::string path(const std::string& name) const { return root_ + '/' + name; }

  // These return the new file's path.
  std::string write(const std::string& name, std::string_view bytes, unsigned mode = 0644) const {
    std::ofstream(prepare(name)) << bytes;
    std::filesystem::permissions(path(name), static_cast<std::filesystem::perms>(mode));
    return path(name);
  }
  std::string link(const std::string& name, const std::string& target) const {
    std::filesystem::create_symlink(target, prepare(name));
    return path(name);
  }

 private:
  std::string prepare(const std::string& name) const {
    std::filesystem::create_directories(dir_name(path(name)));
    return path(name);
  }

  std::string root_;
};

inline std::string stand_in(const std::string& name) { return STAND_INS "/" + name; }

// No test should come near it, however busy the machine is.
inline Deadline ample_time() { return from_now(Seconds(120)); }

template <class T>
std::string failure_of(const Result<T>& result) {
  return result ? "(no failure)" : result.failure().message;
}

inline SitePolicy site_of(std::string_view text) {
  SitePolicy site;
  site.add_text(text, "site.conf");
  return site;
}

// What the text, which must be valid, asks of one node.
inline Policy policy_of(std::string_view text, std::string_view partition = "ib",
                        std::string_view node = "cn1") {
  const SitePolicy site = site_of(text);
  EXPECT_THAT(site.errors(), IsEmpty());
  return site.resolve(partition, node);
}

// Every key with its value, a line each.
inline std::string shown(const Policy& policy) {
  std::string text;
  for (const PolicyKey& key : policy_keys()) text += cat(key.name, '=', key.show(policy), '\n');
  return text;
}

}  // namespace fc
