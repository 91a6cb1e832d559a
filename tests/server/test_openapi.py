"""Requests generated from the server's own OpenAPI description."""

import subprocess
import sys
from pathlib import Path

from harness import explained
from serving import Site

SCHEMATHESIS = """
generation.max-examples = 8
# Only the routes named below get a run that exists. A report or an analysis takes seconds.
phases.fuzzing.extra-data-sources.responses = false

[[operations]]
include-path-regex = "(items?|labels|pause|resume|ceiling)$"
parameters = { name = "set" }

# Each valid request starts a process.
[[operations]]
include-path-regex = "sql|export"
parameters = { name = "set" }
generation.max-examples = 2
"""


def test_schemathesis_finds_no_server_error(study):
    site = Site(study)
    site.upload(explained(1))
    site.ended()
    Path("schemathesis.toml").write_text(SCHEMATHESIS)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{site.base_url}/openapi.json",
    ]
    options = [
        "--checks",
        "not_a_server_error,response_schema_conformance",
        "--seed",
        "0",
    ]
    # Its defaults give up on a reply after 10 s, and on a machine that makes examples slowly.
    options += ["--request-timeout", "3600", "--suppress-health-check", "too_slow"]
    done = subprocess.run(
        [*command, *options, "--phases", "fuzzing"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    assert "Traceback" not in "".join(site.log)
