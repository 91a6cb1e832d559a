"""What scripts/demo and scripts/test do before they start, on machines of stand-in programs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shared_data import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the scripts are for bash")

FILES = ("scripts/env.sh", "scripts/demo", "scripts/test", "pyproject.toml", "constraints.txt")
INDEX = "--index-url https://download.pytorch.org/whl/cpu"
# Each reads the machine from variables. A pip that is asked for +cpu finds it only at $CPU_AT.
PROGRAMS = {
    "python3": """
        case "$*" in
            -c*) echo "$VERSION" ;;
            "-m venv .venv") mkdir -p .venv/bin; cp "$0" .venv/bin/python; [ -z "$NO_VENV" ] ;;
            *+cpu)
                echo "$*" >> pip.log
                case "$CPU_AT $*" in disk* | index*--index-url*) ;; *) exit 1 ;; esac ;;
            "-m pip"*)
                echo "$*" >> pip.log
                printf '#!/bin/sh\\n' > .venv/bin/whyscore; chmod +x .venv/bin/whyscore ;;
        esac""",
    "uname": 'if [ "$1" = -s ]; then echo "$SYSTEM"; else echo "$MACHINE"; fi',
    "getconf": '[ -n "$GLIBC" ] && echo "glibc $GLIBC"',
    "sw_vers": 'echo "$MACOS"',
    "nvidia-smi": '[ -n "$GPU" ] && echo "GPU 0: $GPU" || { echo "No driver"; exit 9; }',
    "df": 'echo Filesystem; echo "disk 0 0 ${FREE_MB}000 0% /"',
}
LAPTOP = {"VERSION": "3.12", "SYSTEM": "Linux", "MACHINE": "x86_64", "GLIBC": "2.36"}
LAPTOP |= {"FREE_MB": "50000", "CPU_AT": "index"}
KEY = {"OPENAI_API_KEY": "sk-test"}
INTEL_MAC, ARM_MAC = {"SYSTEM": "Darwin"}, {"SYSTEM": "Darwin", "MACHINE": "arm64"}


@pytest.fixture
def run(tmp_path):
    clone, programs = tmp_path / "a clone", tmp_path / "programs"
    (clone / "scripts").mkdir(parents=True)
    for name in FILES:
        shutil.copy(ROOT / name, clone / name)
    programs.mkdir()
    for name, text in PROGRAMS.items():
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o755)

    def run(script, **machine):
        """The exit code, what it said, and pip's arguments for each install."""
        (log := clone / "pip.log").write_text("")
        env = {"PATH": f"{programs}:{os.environ['PATH']}"} | LAPTOP | machine
        done = subprocess.run([clone / "scripts" / script], env=env, capture_output=True, text=True)
        return done.returncode, done.stderr, log.read_text().splitlines()

    run.venv = Path(clone, ".venv")
    return run


@pytest.mark.parametrize(
    ("script", "machine", "cause"),
    [
        ("demo", {"VERSION": "3.15"}, "Python 3.11 to 3.14, and python3 is 3.15"),
        ("test", {"VERSION": "3.15"}, "Python 3.11 to 3.14"),
        ("demo", {"VERSION": "3.9"} | KEY, "Python 3.11 to 3.15, and python3 is 3.9"),
        ("test", {"PYTHON": "no-such-python"}, "no-such-python does not run"),
        ("demo", INTEL_MAC, "Intel Macs"),
        ("test", INTEL_MAC, "Intel Macs"),
        ("demo", ARM_MAC | {"MACOS": "13.6.1"}, "macOS 14"),
        ("demo", {"GLIBC": "2.17"} | KEY, "glibc 2.28"),
        ("demo", {"GLIBC": ""}, "Alpine"),
        ("test", {"SYSTEM": "MINGW64_NT-10.0"}, "WSL"),
        ("demo", {"FREE_MB": "3000", "GPU": "A100"}, "3000 MB free"),
        ("demo", {"TORCH": "gpu"}, "cpu or cuda"),
    ],
)
def test_a_machine_that_cannot_work_is_refused_before_anything_is_made(run, script, machine, cause):
    code, said, installs = run(script, **machine)
    assert (code, installs) == (2, [])
    assert cause in said
    assert not run.venv.exists()


@pytest.mark.parametrize(
    ("script", "machine", "target", "megabytes"),
    [
        ("demo", {"VERSION": "3.15"} | KEY, ".", 100),
        ("demo", INTEL_MAC | KEY, ".", 100),
        ("demo", KEY, ".[analysis]", 350),
        ("demo", ARM_MAC | {"MACOS": "26.1"}, ".[analysis,local]", 600),
        ("demo", {"GPU": "A100"}, ".[analysis,local]", 3150),
        ("demo", {"TORCH": "cuda"}, ".[analysis,local]", 3150),
        ("test", {"VERSION": "3.14", "MACHINE": "aarch64"}, ".[dev]", 350),
    ],
)
def test_it_says_the_size_and_installs_once(run, script, machine, target, megabytes):
    code, said, (install,) = run(script, **machine)
    assert code == 0
    assert f"downloads about {megabytes} MB" in said
    assert install.endswith(f"--editable {target}")
    assert run(script, **machine)[::2] == (0, [])


@pytest.mark.parametrize(("source", "tries"), [("disk", [False]), ("index", [False, True])])
def test_with_no_gpu_torch_comes_without_cuda_from_the_nearest_source(run, source, tries):
    code, said, (*torch, rest) = run("demo", CPU_AT=source)
    assert code == 0
    assert "downloads about 600 MB" in said
    assert said.index("6.2 GB") < said.index("minutes") < said.index("600 MB")
    assert "output/demo.html" in said
    assert [INDEX in install for install in torch] == tries
    assert rest.endswith(".[analysis,local]")


@pytest.mark.parametrize("code", [0, 3])
def test_the_demo_excuses_no_failure(run, code):
    run("demo")
    (run.venv / "bin/whyscore").write_text(f'#!/bin/sh\n[ "$1" != score ] || exit {code}\n')
    found, said, _ = run("demo")
    assert (found, "output/demo.html" in said) == (code, code == 0)


def test_the_demo_scores_with_the_defaults_that_any_user_gets(run):
    run("demo")
    (run.venv / "bin/whyscore").write_text('#!/bin/sh\necho "$* [$(env | grep ^WHYSCORE)]" >&2\n')
    assert "score examples/explanations.csv []" in run("demo")[1]


def test_cuda_is_not_downloaded_unasked(run):
    code, said, installs = run("demo", CPU_AT="nowhere")
    assert code == 2
    assert "TORCH=cuda" in said
    assert all(install.endswith("+cpu") for install in installs)
    assert run("demo", CPU_AT="nowhere", TORCH="cuda")[0] == 0


def test_a_venv_of_the_wrong_python_is_named(run):
    assert run("demo", VERSION="3.15", **KEY)[0] == 0
    code, said, _ = run("test", VERSION="3.15")
    assert code == 2
    assert "Delete .venv" in said


def test_half_a_venv_is_not_used(run):
    for _ in range(2):
        code, said, installs = run("test", NO_VENV="1")
        assert (code, installs) == (2, [])
        assert "python3-venv" in said
