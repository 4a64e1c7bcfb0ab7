# How every part of the project is compiled, and where it lands.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Kind of build" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
# Another compiler's new warning must not stop a user's build.
if(TICKSCOPE_TESTS)
    set(TICKSCOPE_WERROR -Werror)
endif()
add_compile_options(-Wall -Wextra ${TICKSCOPE_WERROR} -Wshadow -Wformat=2
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")

# The build tree has the shape of an install, so the programs find each other the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# What the tool's own code shares. Code that runs inside a title does not use this.
add_library(tool_options INTERFACE)
target_include_directories(tool_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(tool_options INTERFACE TICKSCOPE_VERSION="${PROJECT_VERSION}")
if(TICKSCOPE_SANITIZE)
    target_compile_options(tool_options INTERFACE
                           -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(tool_options INTERFACE -fsanitize=address,undefined)
endif()

# tickscope_layer(NAME USES target...): all C files below this folder, as one static library.
function(tickscope_layer name)
    cmake_parse_arguments(LAYER "" "" "USES" ${ARGN})
    foreach(used ${LAYER_USES})
        if(NOT TARGET ${used})
            message(FATAL_ERROR "${name} cannot use ${used}, which is not a lower layer")
        endif()
    endforeach()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC tool_options ${LAYER_USES})
    set_property(GLOBAL APPEND PROPERTY TICKSCOPE_LAYERS ${name})
endfunction()

# tickscope_freestanding(TARGET): for code that a stub calls inside a title. A stub saves no vector
# register and any libc function may be hooked, so the compiler must bring in neither.
function(tickscope_freestanding target)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
    target_compile_options(${target} PRIVATE
                           "$<$<COMPILE_LANGUAGE:C>:-O2;-mgeneral-regs-only;-ffreestanding>"
                           "$<$<COMPILE_LANGUAGE:C>:-fno-stack-protector;-fasynchronous-unwind-tables>")
endfunction()

# tickscope_agent(NAME): libtickscope-NAME.so, which the recorder loads into a title. It is made of
# this folder's C files, and of the architecture's assembly that is named after the folder.
function(tickscope_agent name)
    get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
    file(GLOB sources CONFIGURE_DEPENDS *.c ${TICKSCOPE_ARCH_DIR}/assembly/${folder}_*.S)
    add_library(tickscope_${name} SHARED ${sources})
    tickscope_freestanding(tickscope_${name})
    set_target_properties(tickscope_${name} PROPERTIES OUTPUT_NAME tickscope-${name}
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/tickscope)
    target_link_options(tickscope_${name} PRIVATE LINKER:--no-undefined,-z,nodelete,-z,now)
    install(TARGETS tickscope_${name} LIBRARY DESTINATION libexec/tickscope)
endfunction()

# tickscope_list_files(TARGET LIST FOLDERS): writes LIST.inc, with ENTRY(name) for each name.c in the
# folders that match, so that adding a command or a view is adding one file.
function(tickscope_list_files target list folders)
    file(GLOB files CONFIGURE_DEPENDS ${folders}/*.c)
    list(TRANSFORM files REPLACE "^.*/(.*)\\.c$" "ENTRY(\\1)\n")
    list(SORT files)
    list(JOIN files "" entries)
    file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${list}.inc CONTENT "${entries}")
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
