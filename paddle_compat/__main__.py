import os
import sys

if __name__ == "__main__":
    # `-m` puts the current folder first on the path, where a project's `random.py` would be run
    # in place of the standard one. Make the path what the `paddle-compat` script has.
    if sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(__file__)):
        sys.path[0] = os.path.dirname(sys.executable)

    from paddle_compat.cli import main

    sys.exit(main())
