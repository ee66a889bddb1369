# A user's project, in LANGUAGE alone. It takes liblinreg from FOLDER, by RECIPE or an install.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES ${LANGUAGE})

function(get_global_settings result)
  get_directory_property(options COMPILE_OPTIONS)
  get_directory_property(definitions COMPILE_DEFINITIONS)
  set(${result} "${options}|${definitions}|${CMAKE_${LANGUAGE}_FLAGS}|${CMAKE_C_STANDARD}|\
${CMAKE_BUILD_TYPE}|${BUILD_SHARED_LIBS}|${BUILD_TESTING}|${CMAKE_MODULE_PATH}|\
${CPACK_GENERATOR}" PARENT_SCOPE)
endfunction()

# Settings of its own, which must not reach the library.
if(FOLDER)
  set(CMAKE_UNITY_BUILD ON)
  add_compile_definitions(_GNU_SOURCE _POSIX_C_SOURCE=199309L)
  file(WRITE ${PROJECT_BINARY_DIR}/own/base/error.h "#error This is the parent's header.\n")
  include_directories(${PROJECT_BINARY_DIR}/own)
endif()

get_global_settings(before)
if(FOLDER)
  add_subdirectory(${FOLDER} linreg)
elseif(RECIPE)
  include(${RECIPE})
else()
  find_package(linreg 1.0 REQUIRED)
endif()
get_global_settings(after)
if(NOT before STREQUAL after)
  message(FATAL_ERROR "liblinreg changed this project's settings from ${before} to ${after}")
endif()
if(TARGET linreg_internal OR TARGET study_hours)
  message(FATAL_ERROR "liblinreg brought its tests or examples")
endif()

add_executable(consumer main.c)
set_source_files_properties(main.c PROPERTIES LANGUAGE ${LANGUAGE})
target_link_libraries(consumer PRIVATE linreg::linreg)
