"""Answers to the method's open questions. Each module gives a result that JSON can hold, and
lays it out as paragraphs and tables, which the command line and the report both show.
"""

from whyscore.errors import require

require("analysis")
