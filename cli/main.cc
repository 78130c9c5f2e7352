// fabric-check: the plugin's checks from a shell, and tools for what went wrong.
#include <cstdio>
#include <exception>

#include "commands.h"

int main(int argc, char** argv) {
  try {
    const auto parsed = cli::parse_arguments({argv + 1, argv + argc});
    const auto* request = std::get_if<cli::Request>(&parsed);
    return request != nullptr ? cli::run(*request) : std::get<int>(parsed);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fabric-check: %s\n", error.what());
    return cli::status_misuse;
  }
}
