# The checks, shared by the plugin, the command and the library. Nothing here knows Slurm.
file(GLOB core_sources CONFIGURE_DEPENDS
     base/*.cc policy/*.cc facts/*.cc findings/*.cc checks/*.cc step/*.cc)
add_library(probe_core STATIC ${core_sources})
target_include_directories(probe_core PUBLIC . include)
target_link_libraries(probe_core PUBLIC Threads::Threads nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

set(FABRIC_CHECK_HELPER_DIR ${CMAKE_INSTALL_LIBEXECDIR}/fabric-check)
set(FABRIC_CHECK_HELPER_DIR ${FABRIC_CHECK_HELPER_DIR} PARENT_SCOPE)

# The installed tree is relocatable, so each binary finds the helper from its own place.
function(relative_helper_path result from)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH path ${from} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/fabric-check/fabric-check-probe)
  set(${result} ${path} PARENT_SCOPE)
endfunction()

add_subdirectory(helper)
add_subdirectory(tools)
