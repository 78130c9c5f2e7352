add_subdirectory(unit)
add_subdirectory(bench)
# libFuzzer comes with clang, and finds little without the sanitizers.
if(FABRIC_CHECK_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_subdirectory(fuzz)
endif()
