"""The work behind commands that need no daemon, or that measure one."""
