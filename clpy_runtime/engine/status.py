"""A command's status only ever falls. The numbers are the ones that OpenCL gives its events."""

QUEUED = 3  # waiting for other commands
SUBMITTED = 2  # waiting for a thread
RUNNING = 1
COMPLETE = 0
FAULTED = -5  # it crashed, or its scratch memory could not be had
ABANDONED = -14  # it never ran, because a command that it was to follow failed
