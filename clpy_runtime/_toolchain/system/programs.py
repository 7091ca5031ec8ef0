"""Wait for another program as this system's shell would."""

from clpy_runtime._toolchain.system.linux.programs import cause_of_death, exit_status, wait

__all__ = ["cause_of_death", "exit_status", "wait"]
