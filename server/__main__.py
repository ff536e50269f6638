import os
import sys

from server.command import run_command

if __name__ == "__main__":
    # A normal exit would wait for the library's thread pools, which requests may still be using.
    os._exit(run_command(sys.argv[1:]))
