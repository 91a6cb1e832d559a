"""What the command line, the server and Python call. It wires the packages below it.

Only settings and the list of analyses are imported here, so that `--help` loads no database driver.
"""

from whyscore.analysis.figure_files import FigureFiles
from whyscore.analysis.registry import ANALYSES
from whyscore.settings.arguments import as_arguments
from whyscore.settings.fields import Settings, load_settings
from whyscore.settings.types import Name, RunName

__all__ = [
    "ANALYSES",
    "FigureFiles",
    "Name",
    "RunName",
    "Settings",
    "as_arguments",
    "load_settings",
]
