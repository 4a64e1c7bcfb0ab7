add_subdirectory(${TICKSCOPE_ARCH})
