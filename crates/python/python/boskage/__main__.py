"""The `boskage` command, which `python -m boskage` runs too."""

import signal
import sys

from boskage._native import run_command


def main() -> int:
    """Run the command with this process's arguments."""
    # Python's handler would keep Ctrl-C waiting until the command returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(["boskage", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
