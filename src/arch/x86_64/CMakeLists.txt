find_package(zydis QUIET NAMES zydis Zydis)
if(NOT TARGET Zydis::Zydis)
    message(FATAL_ERROR "Zydis 4 is missing: install libzydis-dev")
endif()

tickscope_layer(arch USES store PkgConfig::glib Zydis::Zydis)
