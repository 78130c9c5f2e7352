get_property(folders GLOBAL PROPERTY fabric_check_folders)
foreach(fuzzed ${folders} fc_stepd)
  target_compile_options(${fuzzed} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

# One program holds every target, since compiling and linking one for each takes much longer.
file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cc)
add_executable(fuzzer ${fuzz_sources})
target_link_libraries(fuzzer PRIVATE ${folders} fc_stepd)
target_compile_options(fuzzer PRIVATE -fsanitize=fuzzer-no-link)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
add_dependencies(fuzzer stand_ins)
