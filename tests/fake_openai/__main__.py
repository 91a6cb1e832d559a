"""python tests/fake_openai --help"""

import sys
from pathlib import Path

if not __package__:  # run as a folder, which puts the folder on the path instead of its parent
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from fake_openai.process import main

main()
