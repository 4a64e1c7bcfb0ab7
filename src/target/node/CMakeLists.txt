# The script that a launch has node load first.
install(FILES tickscope-node.cjs DESTINATION lib)
