# Builds the C library with cargo, and installs it as the package traccc_rs.
cmake_minimum_required(VERSION 3.16)

get_filename_component(workspace "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
file(STRINGS "${workspace}/Cargo.toml" version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(traccc_rs VERSION ${version} LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

find_program(CARGO cargo)
if(NOT CARGO)
  message(FATAL_ERROR "cargo was not found: traccc needs Rust to build")
endif()
set(TRACCC_PROFILE release CACHE STRING "Cargo's profile")
set(TRACCC_TARGET_DIR "${workspace}/target" CACHE PATH "Where cargo builds")
set(TRACCC_CARGO_FLAGS "" CACHE STRING "A list of further flags for cargo, such as --offline")

string(REGEX REPLACE "^dev$" debug folder "${TRACCC_PROFILE}")
set(library "${CMAKE_SHARED_LIBRARY_PREFIX}traccc_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
add_custom_target(traccc_c ALL
  COMMAND "${CARGO}" build --locked --package traccc-c --profile "${TRACCC_PROFILE}" --target-dir "${TRACCC_TARGET_DIR}"
    ${TRACCC_CARGO_FLAGS}
  WORKING_DIRECTORY "${workspace}"
  USES_TERMINAL VERBATIM)

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/traccc_rs")
configure_package_config_file(cmake/traccc_rsConfig.cmake.in traccc_rsConfig.cmake
  INSTALL_DESTINATION "${package}"
  PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(traccc_rsConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(PROGRAMS "${TRACCC_TARGET_DIR}/${folder}/${library}" TYPE LIB)
install(FILES include/traccc.h include/traccc.hpp TYPE INCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/traccc_rsConfig.cmake" "${PROJECT_BINARY_DIR}/traccc_rsConfigVersion.cmake"
  DESTINATION "${package}")
