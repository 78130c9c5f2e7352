# Some distributions package CLI11's headers without its CMake files.
find_path(CLI11_INCLUDE_DIR CLI/App.hpp REQUIRED)

add_executable(fabric-check main.cc request.cc commands.cc)
target_include_directories(fabric-check SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(fabric-check PRIVATE fabricprobe_static own_runtime)

install(TARGETS fabric-check)
