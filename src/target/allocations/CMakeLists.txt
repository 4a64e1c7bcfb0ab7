# Reports a title's allocations.
tickscope_agent(memory)
target_link_libraries(tickscope_memory PRIVATE target_common)
