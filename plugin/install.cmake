# Sets FABRIC_CHECK_PLUGIN_DIR to the folder, named as the installed Slurm names its own. Debian's
# packages call it slurm-wlm; SchedMD's, RHEL's and a build from source call it slurm.
cmake_path(GET SLURM_INCLUDE_DIR PARENT_PATH slurm_prefix)
file(GLOB slurm_plugins ${slurm_prefix}/lib*/slurm*/auth_*.so ${slurm_prefix}/lib/*/slurm*/auth_*.so)
if(slurm_plugins)
  list(GET slurm_plugins 0 slurm_plugin)
  cmake_path(GET slurm_plugin PARENT_PATH slurm_plugin_dir)
  cmake_path(GET slurm_plugin_dir FILENAME slurm_folder)
elseif(slurm_prefix STREQUAL /usr AND EXISTS /etc/debian_version)
  # Only Debian's headers can be installed without the plugins.
  set(slurm_folder slurm-wlm)
else()
  set(slurm_folder slurm)
endif()
set(FABRIC_CHECK_PLUGIN_DIR ${CMAKE_INSTALL_LIBDIR}/${slurm_folder})
