"""The kwb command, for an installation by pip."""

import os
import sys

from ._library import TREE


def main() -> None:
    program = TREE / "bin" / "kwb"
    os.execv(program, [str(program), *sys.argv[1:]])


if __name__ == "__main__":
    main()
