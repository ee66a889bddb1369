# The extension linreg._c, with its own copy of the library inside. pip runs this: see pyproject.toml.
cmake_minimum_required(VERSION 3.20...3.25)
project(linreg_python LANGUAGES C)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)

set(BUILD_SHARED_LIBS OFF)
add_subdirectory(.. library EXCLUDE_FROM_ALL)

file(GLOB_RECURSE headers CONFIGURE_DEPENDS ../include/*.h)
add_custom_command(OUTPUT _c.c DEPENDS bind.py ${headers}
                   COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/bind.py _c.c)
Python_add_library(_c MODULE USE_SABI 3.11 WITH_SOABI _c.c)
target_compile_options(_c PRIVATE -O1) # it is only glue
target_link_libraries(_c PRIVATE linreg::linreg)
set_target_properties(_c PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _c DESTINATION linreg)
