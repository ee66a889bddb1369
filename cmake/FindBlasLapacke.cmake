# Finds a BLAS, LAPACK and LAPACKE with 32-bit integers, and defines BlasLapacke::BlasLapacke.
#
# BLA_VENDOR chooses the maker, as for CMake's FindBLAS, and here it defaults to OpenBLAS. Some makers
# put all three in one library, and others leave LAPACKE, or LAPACK too, to the reference ones. So
# this links real calls to learn which. CMAKE_PREFIX_PATH chooses among several installs.
#
# It sets BlasLapacke_LIBRARIES, BlasLapacke_VENDOR and BlasLapacke_IS_OPENBLAS.

include(CheckSourceCompiles)
include(CMakePushCheckState)
include(FindPackageHandleStandardArgs)

if(NOT BlasLapacke_VENDOR)
  set(BlasLapacke_VENDOR OpenBLAS)
  if(BLA_VENDOR)
    set(BlasLapacke_VENDOR ${BLA_VENDOR})
  elseif(NOT "$ENV{BLA_VENDOR}" STREQUAL "")
    set(BlasLapacke_VENDOR $ENV{BLA_VENDOR})
  endif()
endif()

# Sets `result` to whether the libraries that follow define all of a list of functions.
function(blas_lapacke_links result functions)
  set(language C)
  set(linkage)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set(language CXX)
    set(linkage "extern \"C\"")
  endif()
  list(JOIN functions "(void), " declarations)
  list(JOIN functions "() + " calls)
  string(MD5 key "${functions} ${ARGN}")
  set(cached BlasLapacke_LINKS_${key})
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_LIBRARIES ${ARGN} m pthread)
  check_source_compiles(${language}
    "${linkage} int ${declarations}(void); int main(void) { return ${calls}(); }" ${cached})
  cmake_pop_check_state()
  set(${result} "${${cached}}" PARENT_SCOPE)
endfunction()

# A function, so that FindBLAS's variables don't reach the caller.
function(blas_lapacke_find)
  set(BLA_VENDOR ${BlasLapacke_VENDOR})
  set(BLA_SIZEOF_INTEGER 4)
  find_package(BLAS QUIET)
  if(NOT BLAS_FOUND)
    return()
  endif()
  set(needed dgemv_ dpotf2_ LAPACKE_dgels_work LAPACKE_dgelsd_work LAPACKE_dtpqrt_work)
  set(libraries ${BLAS_LIBRARIES})
  blas_lapacke_links(has_lapack dpotf2_ ${libraries})
  if(NOT has_lapack)
    find_package(LAPACK QUIET)
    if(NOT LAPACK_FOUND)
      find_library(BlasLapacke_LAPACK lapack)
      set(LAPACK_LIBRARIES ${BlasLapacke_LAPACK})
    endif()
    if(NOT LAPACK_LIBRARIES)
      return()
    endif()
    list(REMOVE_ITEM LAPACK_LIBRARIES ${libraries})
    list(PREPEND libraries ${LAPACK_LIBRARIES})
  endif()
  blas_lapacke_links(complete "${needed}" ${libraries})
  if(NOT complete)
    find_library(BlasLapacke_LAPACKE lapacke)
    if(BlasLapacke_LAPACKE)
      list(PREPEND libraries ${BlasLapacke_LAPACKE})
      blas_lapacke_links(complete "${needed}" ${libraries})
    endif()
  endif()
  if(complete)
    blas_lapacke_links(is_openblas "openblas_get_parallel;openblas_get_num_threads" ${libraries})
    set(BlasLapacke_LIBRARIES ${libraries} PARENT_SCOPE)
    set(BlasLapacke_IS_OPENBLAS "${is_openblas}" PARENT_SCOPE)
  endif()
endfunction()

set(BlasLapacke_LIBRARIES)
blas_lapacke_find()
find_package_handle_standard_args(BlasLapacke
  REQUIRED_VARS BlasLapacke_LIBRARIES
  REASON_FAILURE_MESSAGE "liblinreg needs LAPACKE and the BLAS of BLA_VENDOR=${BlasLapacke_VENDOR} \
(on Debian, liblapacke-dev and libopenblas-dev).")

if(BlasLapacke_FOUND AND NOT TARGET BlasLapacke::BlasLapacke)
  add_library(BlasLapacke::BlasLapacke INTERFACE IMPORTED)
  set_target_properties(BlasLapacke::BlasLapacke PROPERTIES
    INTERFACE_LINK_LIBRARIES "${BlasLapacke_LIBRARIES}")
endif()
