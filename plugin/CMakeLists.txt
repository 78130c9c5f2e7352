find_path(SLURM_INCLUDE_DIR slurm/spank.h REQUIRED)
find_package(spdlog 1.9 REQUIRED)

# Slurm loads only a plugin that was built for its own release, such as 22.05.
file(STRINGS ${SLURM_INCLUDE_DIR}/slurm/slurm_version.h number REGEX "define SLURM_VERSION_NUMBER")
string(REGEX MATCH "0x[0-9a-fA-F]+" number "${number}")
math(EXPR year "${number} >> 16")
math(EXPR month "100 + ((${number} >> 8) & 255)")
string(SUBSTRING ${month} 1 2 month)

if(EXISTS /etc/debian_version)
  set(folder slurm-wlm)
else()
  set(folder slurm)
endif()
set(FABRIC_CHECK_PLUGIN_DIR ${CMAKE_INSTALL_LIBDIR}/${folder})
relative_libexec_path(helper ${FABRIC_CHECK_PLUGIN_DIR})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(fabric_check MODULE ${sources})
set_target_properties(fabric_check PROPERTIES PREFIX "" LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(fabric_check SYSTEM PRIVATE ${SLURM_INCLUDE_DIR})
# srun loads it under the user's LD_LIBRARY_PATH, so it needs no library but the C one.
target_compile_definitions(fabric_check PRIVATE SLURM_RELEASE="${year}.${month}" HELPER_FROM_PLUGIN="${helper}/fabric-check-probe")
target_link_libraries(fabric_check PRIVATE fc_step own_runtime spdlog::spdlog_header_only)
# A thread that is stuck on a dead node may outlive Slurm's dlclose.
# Symbols are bound once, in slurmstepd, rather than again in each process that is forked from it.
target_link_options(fabric_check PRIVATE LINKER:-z,nodelete LINKER:-z,now
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
install(TARGETS fabric_check DESTINATION ${FABRIC_CHECK_PLUGIN_DIR})
