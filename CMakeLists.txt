cmake_minimum_required(VERSION 3.20...3.25)

file(STRINGS include/linreg/version.h version_line REGEX "^#define LINREG_VERSION \"")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(linreg VERSION ${version} DESCRIPTION "Linear regression for C" LANGUAGES C)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/linreg/version.h)

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(LINREG_INSTALL "Install liblinreg with the project" ${top_level})
if(top_level)
  option(BUILD_SHARED_LIBS "Build a shared library rather than a static one" ON)
  option(BUILD_TESTING "Build the tests" ON)
  option(LINREG_EXAMPLES "Build the examples" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
find_package(BlasLapacke REQUIRED)
find_package(Threads REQUIRED)
set(dependencies BlasLapacke::BlasLapacke Threads::Threads m)

# These settings reach this folder and those below it, and never a parent project. Double-double
# arithmetic needs each operation rounded as it is written, whatever flags the user has added.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options(-fno-fast-math -fno-math-errno -ffp-contract=off -Wall -Wextra -Wconversion)
# The sources choose their own headers and their own dialect of the C library, and each is compiled
# alone, whatever a parent project has chosen for itself.
set_directory_properties(PROPERTIES INCLUDE_DIRECTORIES "")
add_compile_options(-U_GNU_SOURCE -U_DEFAULT_SOURCE -U_XOPEN_SOURCE -U_POSIX_C_SOURCE
                    -D_POSIX_C_SOURCE=200809L)
set(CMAKE_UNITY_BUILD OFF)
if(CMAKE_C_COMPILER_ID MATCHES Clang)
  add_compile_options(-Wno-enum-float-conversion) # an enum is C's way to name a constant
elseif(MINGW)
  # There, GCC spills vectors to a stack that it hasn't aligned for them, and checks formats against
  # an old printf that isn't the one in use.
  add_compile_options(-Wa,-muse-unaligned-vector-move -Wno-format -Wno-float-conversion
                      "SHELL:-include \"${PROJECT_SOURCE_DIR}/src/base/os/math_windows.h\"")
endif()
if(APPLE)
  add_compile_definitions(_DARWIN_C_SOURCE)
endif()
set(kind STATIC)
if(BUILD_SHARED_LIBS)
  set(kind SHARED)
endif()

# Unoptimised kernels are many times slower, so only Debug or a flag of the user's gives them.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
get_directory_property(inherited COMPILE_OPTIONS)
set(optimise)
if(NOT CMAKE_CONFIGURATION_TYPES AND NOT build_type STREQUAL DEBUG
   AND NOT " ${CMAKE_C_FLAGS} ${CMAKE_C_FLAGS_${build_type}} ${inherited}" MATCHES "[ ;:]-O")
  set(optimise -O3)
endif()

# The objects are compiled once, for both the library and the tests' archive.
function(linreg_add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE include src)
  target_compile_definitions(${name} PRIVATE LR_BUILDING_${kind})
  target_link_libraries(${name} PRIVATE Threads::Threads)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_compile_options(${name} PRIVATE ${optimise})
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

# The vector loops are compiled once for each instruction set. No other file gets such flags.
macro(linreg_add_kernels set)
  linreg_add_objects(linreg_${set} ${loops})
  target_compile_definitions(linreg_${set} PRIVATE LR_KERNEL_SET=${set})
  target_compile_options(linreg_${set} PRIVATE ${ARGN})
  list(APPEND kernel_sets ${set})
endmacro()

set(objects)
set(kernel_sets)
file(GLOB loops CONFIGURE_DEPENDS src/kernels/*_loops.c)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(REMOVE_ITEM sources ${loops})
if(WIN32)
  list(FILTER sources EXCLUDE REGEX "_posix\\.c$")
else()
  list(FILTER sources EXCLUDE REGEX "_windows\\.c$")
endif()
linreg_add_objects(linreg_objects ${sources})
if(BlasLapacke_IS_OPENBLAS)
  set_source_files_properties(src/linalg/vendor.c PROPERTIES COMPILE_DEFINITIONS LR_OPENBLAS)
endif()
linreg_add_kernels(baseline)
# The compiler is asked, since kernels/choice.c goes by the same macros.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" LINREG_FOR_X86_64)
check_symbol_exists(__aarch64__ "" LINREG_FOR_ARM64)
if(LINREG_FOR_X86_64)
  linreg_add_kernels(avx2 -mavx2 -mfma)
  linreg_add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mfma)
elseif(LINREG_FOR_ARM64)
  linreg_add_kernels(neon)
endif()

add_library(linreg ${objects})
add_library(linreg::linreg ALIAS linreg)
target_include_directories(linreg INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(linreg PRIVATE ${dependencies})
set_target_properties(linreg PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  INSTALL_RPATH_USE_LINK_PATH ON) # so that a BLAS outside the system's folders is found
if(MINGW)
  target_link_options(linreg PRIVATE -static) # so that the DLL needs none of the compiler's own
elseif(NOT APPLE)
  set(version_script ${PROJECT_SOURCE_DIR}/cmake/linreg.map)
  target_link_options(linreg PRIVATE LINKER:--version-script=${version_script})
  set_target_properties(linreg PROPERTIES LINK_DEPENDS ${version_script})
endif()

if(LINREG_INSTALL)
  include(cmake/Install.cmake)
endif()
if(top_level)
  include(cmake/Package.cmake)
  if(LINREG_EXAMPLES)
    add_subdirectory(examples)
  endif()
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
