# Sourced by demo and test. `install EXTRAS` makes .venv, and installs whyscore's pinned packages.
cd "$(dirname "${BASH_SOURCE[0]}")/.."

install() {
    [ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
    local stamp=".venv/installed-$1-$(cat pyproject.toml constraints.txt | cksum | cut -d' ' -f1)"
    [ -e "$stamp" ] && return
    echo "Installing whyscore${1:+[$1]} into .venv. This happens once." >&2
    .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
        --constraint constraints.txt --editable ".${1:+[$1]}"
    touch "$stamp"
}
