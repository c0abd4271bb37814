# shellcheck shell=bash
# Usage: provide PREFIX PACKAGE... Installs from conda-forge. Remove the prefix to get later releases.
provide() {
    local prefix=$1
    shift
    [ "$(cat "$prefix/dev-packages" 2>/dev/null)" != "$*" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "This needs micromamba on the PATH, to install from conda-forge: $*" >&2
        exit 1
    fi
    echo "Installing from conda-forge: $*"
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge --override-channels "$@"
    echo "$*" >"$prefix/dev-packages"
}
