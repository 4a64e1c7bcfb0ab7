# Reports the waits and holds of a title's locks.
tickscope_agent(locks)
target_link_libraries(tickscope_locks PRIVATE target_common)
