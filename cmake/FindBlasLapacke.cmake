# Finds OpenBLAS and LAPACKE, and defines the target BlasLapacke::BlasLapacke.
#
# Some builds of OpenBLAS hold LAPACKE, and others, such as Debian's, leave it to a library of its
# own. So this links real calls to learn which. CMAKE_PREFIX_PATH chooses among several installs.

include(CheckSourceCompiles)
include(CMakePushCheckState)
include(FindPackageHandleStandardArgs)

find_library(BlasLapacke_OPENBLAS openblas)
find_path(BlasLapacke_CBLAS_DIR openblas_config.h PATH_SUFFIXES openblas-pthread openblas)
find_path(BlasLapacke_LAPACKE_DIR lapacke.h PATH_SUFFIXES openblas lapacke)

# Sets BlasLapacke_LIBRARIES to the libraries given, if the calls link with them.
function(blas_lapacke_try result)
  set(language C)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set(language CXX)
  endif()
  cmake_push_check_state(RESET)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_REQUIRED_INCLUDES ${BlasLapacke_CBLAS_DIR} ${BlasLapacke_LAPACKE_DIR})
  set(CMAKE_REQUIRED_LIBRARIES ${ARGN} m pthread)
  check_source_compiles(${language} [[
    #include <cblas.h>
    #include <lapacke.h>
    int main(void) {
      double a = 1;
      lapack_int n = openblas_get_num_threads();
      cblas_dgemv(CblasColMajor, CblasNoTrans, 1, 1, 1, &a, 1, &a, 1, 0, &a, 1);
      return LAPACKE_dgels_work(LAPACK_COL_MAJOR, 'N', 1, 1, 1, &a, 1, &a, 1, &a, 1) +
             LAPACKE_dgelsd_work(LAPACK_COL_MAJOR, 1, 1, 1, &a, 1, &a, 1, &a, 0, &n, &a, 1, &n) +
             LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, 1, 1, 0, 1, &a, 1, &a, 1, &a, 1, &a);
    }]] ${result})
  cmake_pop_check_state()
  if(${result})
    set(BlasLapacke_LIBRARIES ${ARGN} PARENT_SCOPE)
  else()
    unset(${result} CACHE) # so that it is tried again once the user has installed what is missing
  endif()
endfunction()

set(BlasLapacke_LIBRARIES)
if(BlasLapacke_OPENBLAS AND BlasLapacke_CBLAS_DIR AND BlasLapacke_LAPACKE_DIR)
  if(NOT BlasLapacke_LINKS_APART)
    blas_lapacke_try(BlasLapacke_LINKS_ALONE ${BlasLapacke_OPENBLAS})
  endif()
  if(NOT BlasLapacke_LIBRARIES)
    find_library(BlasLapacke_LAPACKE lapacke)
    if(BlasLapacke_LAPACKE)
      blas_lapacke_try(BlasLapacke_LINKS_APART ${BlasLapacke_LAPACKE} ${BlasLapacke_OPENBLAS})
    endif()
  endif()
endif()

find_package_handle_standard_args(BlasLapacke
  REQUIRED_VARS BlasLapacke_OPENBLAS BlasLapacke_CBLAS_DIR BlasLapacke_LAPACKE_DIR
                BlasLapacke_LIBRARIES
  REASON_FAILURE_MESSAGE
    "liblinreg needs OpenBLAS and LAPACKE (on Debian, libopenblas-dev and liblapacke-dev).")

if(BlasLapacke_FOUND AND NOT TARGET BlasLapacke::BlasLapacke)
  add_library(BlasLapacke::BlasLapacke INTERFACE IMPORTED)
  set_target_properties(BlasLapacke::BlasLapacke PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${BlasLapacke_CBLAS_DIR};${BlasLapacke_LAPACKE_DIR}"
    INTERFACE_LINK_LIBRARIES "${BlasLapacke_LIBRARIES}")
endif()
