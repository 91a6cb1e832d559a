# Sourced by study, demo and test. `install EXTRAS` makes .venv, and installs whyscore's pinned packages.
#   PYTHON=python3.13   the Python for a new .venv
#   TORCH=cuda          torch with CUDA though no GPU is seen, as on a cluster's login node
cd "$(dirname "${BASH_SOURCE[0]}")/.."

CPU_TORCH_INDEX=https://download.pytorch.org/whl/cpu

say() { printf '%s\n' "$@" >&2; }
refuse() { say "$@"; exit 2; }
pip_install() { .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile "$@"; }

# `wants local dev`: whether any of these is among $extras.
wants() {
    local extra
    for extra; do [[ ",$extras," == *",$extra,"* ]] && return; done
    return 1
}

# `older 2.17 2.28`: whether the first version comes before the second.
older() {
    local a b c d
    IFS=. read -r a b _ <<< "$1"
    IFS=. read -r c d _ <<< "$2"
    ((a < c || (a == c && ${b:-0} < ${d:-0})))
}

# The checks below follow the wheels that the versions in constraints.txt have.
check_python() {
    local python=$1 newest=3.15 version advice="Name another, as in: PYTHON=python3.13 $0"
    [ "$python" != .venv/bin/python ] || advice="Delete .venv. Then name another: PYTHON=python3.13 $0"
    if wants local dev analysis cif chemistry; then newest=3.14; fi
    local needs="$package needs Python 3.11 to $newest"
    version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2> /dev/null) ||
        refuse "$needs, and $python does not run." "$advice"
    if older "$version" 3.11 || older "$newest" "$version"; then
        refuse "$needs, and $python is $version." "$advice"
    fi
    say "$needs, and found $version."
}

check_platform() {
    local version instead="With OPENAI_API_KEY or OPENAI_BASE_URL set, scripts/demo works here."
    case "$(uname -s) $(uname -m)" in
        "Linux x86_64" | "Linux aarch64")
            if version=$(getconf GNU_LIBC_VERSION 2> /dev/null); then
                if older "${version#glibc }" 2.28; then
                    refuse "$package needs glibc 2.28 or later, and this Linux has $version." \
                        "Use a newer system, or a container made from the Dockerfile."
                fi
            elif wants local dev analysis; then
                refuse "$package needs a Linux with glibc, which Alpine is not." "$instead"
            fi ;;
        "Darwin x86_64")
            if wants local dev analysis; then
                refuse "$package needs torch or onnxruntime, which have no build for Intel Macs." \
                    "$instead" "On Apple silicon, use a terminal that does not run under Rosetta."
            fi ;;
        "Darwin arm64")
            if wants local && version=$(sw_vers -productVersion) && older "$version" 14; then
                refuse "$package needs macOS 14 or later for torch, and this is $version." "$instead"
            fi ;;
        *)
            refuse "$0 needs Linux (x86-64 or ARM64) or macOS, and this is $(uname -s) $(uname -m)." \
                "On Windows, use WSL. Or try by hand: pip install ." ;;
    esac
}

# `can_install analysis`: whether this system and its Python can have those extras.
can_install() {
    local extras=$1 package="" python=${PYTHON:-python3}
    [ ! -x .venv/bin/python ] || python=.venv/bin/python
    (check_platform && check_python "$python") 2> /dev/null
}

# Prints cpu or cuda where there is a choice to make. On Linux, PyPI's torch always brings CUDA.
torch_build() {
    wants local && [ "$(uname -s)" = Linux ] || return 0
    if compgen -G ".venv/lib/*/site-packages/torch-$torch_version*.dist-info" > /dev/null; then return; fi
    case "${TORCH:-}" in
        cpu | cuda) echo "$TORCH" ;;
        "") if [[ $(nvidia-smi -L 2> /dev/null) == GPU* ]]; then echo cuda; else echo cpu; fi ;;
        *) refuse "TORCH must be cpu or cuda." ;;
    esac
}

check_disk() {
    local build=$1 download=100 disk=300 free held=0  # in MB, as measured on Linux
    if wants dev analysis; then download=$((download + 250)) disk=$((disk + 850)); fi
    if wants cif chemistry; then download=$((download + 150)) disk=$((disk + 500)); fi
    if wants local; then download=$((download + 250)) disk=$((disk + 950)); fi
    if [ "$build" = cuda ]; then download=$((download + 2550)) disk=$((disk + 4500)); fi
    say "It downloads about $download MB, and takes about $disk MB in .venv. This happens once."
    free=$(df -Pk . | awk 'NR == 2 { print int($4 / 1000) }')
    [ ! -d .venv ] || held=$(du -sk .venv/ | awk '{ print int($1 / 1000) }')
    ((free + held >= disk)) || refuse "This disk has $free MB free. Make room, or clone to another."
}

install_cpu_torch() {
    local wanted="torch==$torch_version+cpu"
    # First wherever pip is set to look, which may be a folder of wheels or a mirror.
    pip_install --no-deps "$wanted" 2> /dev/null ||
        pip_install --no-deps --retries 1 --timeout 20 --index-url "$CPU_TORCH_INDEX" "$wanted" ||
        refuse "torch's CPU build could not be installed from $CPU_TORCH_INDEX." \
            "PyPI's build works too, and brings about 3 GB of CUDA: TORCH=cuda $0"
}

install() {
    local extras=$1 package="whyscore${1:+[$1]}" python=${PYTHON:-python3} torch_version build
    local stamp=".venv/installed-$extras-$(cat pyproject.toml constraints.txt | cksum | cut -d' ' -f1)"
    [ -e "$stamp" ] && [ -x .venv/bin/python ] && return
    [ ! -x .venv/bin/python ] || python=.venv/bin/python
    check_platform
    check_python "$python"
    torch_version=$(sed -n 's/^torch==\([0-9.]*\).*/\1/p' constraints.txt)
    build=$(torch_build)
    [ "$build" != cpu ] || say "torch comes without CUDA. For use with an NVIDIA GPU, set TORCH=cuda."
    [ "$build" != cuda ] || say "torch comes with CUDA, for an NVIDIA GPU. To do without, set TORCH=cpu."
    check_disk "$build"

    if [ "$python" != .venv/bin/python ] && ! "$python" -m venv .venv; then
        rm -f .venv/bin/python  # or the next try would take it for a working one
        refuse "$python could not make .venv. On Debian and Ubuntu, install python3-venv."
    fi
    [ "$build" != cpu ] || install_cpu_torch
    pip_install --constraint constraints.txt --editable ".${extras:+[$extras]}"
    touch "$stamp"
}
