import os
import subprocess
import sys

from shared_data import ROOT


def test_a_built_wheel_scores_a_file_outside_the_checkout(study, tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target=site"]
    subprocess.run([*install, wheel], check=True, capture_output=True)
    assert (tmp_path / "site/whyscore/server/static/index.html").exists()

    program = "import whyscore.cli as cli; print(cli.__file__); cli.main()"
    words = "score", ROOT / "examples/predictions.csv", *study.flags
    command = [sys.executable, "-c", program, *words]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": "site"}, text=True)
    assert said.startswith(str(tmp_path / "site"))
    assert "3 items: 3 scored" in said
