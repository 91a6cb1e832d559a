"""Answers to the method's open questions. Each module gives a result that JSON can hold, and
lays it out as paragraphs and tables, which the command line and the report both show.
"""

from importlib.util import find_spec

from whyscore.errors import MissingExtraError

if not all(map(find_spec, ("matplotlib", "onnxruntime", "sklearn", "statsmodels", "jinja2"))):
    raise MissingExtraError("Analysis", "analysis")
