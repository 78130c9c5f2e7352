// The contents of a file, block by block, whether or not it is compressed.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "base/file.h"

namespace fc {

// A failure ends the reading. `starts_file` marks the first block, and that of each further file in
// an archive.
using BlockVisitor =
    std::function<std::optional<Failure>(std::string_view block, bool starts_file)>;

// Unpacks gzip, bzip2, xz, zstd and zip, and a tar file inside the first four.
std::optional<Failure> for_each_block(const Fd& file, const BlockVisitor& visit);

}  // namespace fc
