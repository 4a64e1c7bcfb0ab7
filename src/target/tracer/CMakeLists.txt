# Hands a thread of a title to the recorder.
tickscope_agent(tracer)
