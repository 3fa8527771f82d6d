"""Run a command, and write its start and then its end to a descriptor: launch.py FD COMMAND...

A child's peak memory starts at its parent's, so the parent must be this bare interpreter and not
the harness, which has held whole inputs.
"""

import os
import sys
import time

if __name__ == "__main__":
    notes, command = int(sys.argv[1]), sys.argv[2:]
    os.set_inheritable(notes, False)
    if os.isatty(0):  # Opening it makes it the new session's controlling terminal.
        os.close(os.open(os.ttyname(0), os.O_RDWR))
    began = time.monotonic()
    pid = os.posix_spawn(command[0], command, os.environ)
    os.write(notes, f"{pid} {began}\n".encode())
    _, status, usage = os.wait4(pid, 0)
    seconds = time.monotonic() - began
    os.write(notes, f"{os.waitstatus_to_exitcode(status)} {seconds} {usage.ru_maxrss}\n".encode())
