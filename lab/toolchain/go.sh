# shellcheck shell=bash
# Shared by the scripts that build Go programs.

command -v go >/dev/null || { echo "Building this needs Go 1.21 or later on PATH: https://go.dev/doc/install" >&2 && exit 1; }

# Usage: go_build MODULE_FOLDER PACKAGE OUTPUT [LINKER_FLAGS]
# Without optimisation and debug data, the compiler needs about half the time.
go_build() {
  CGO_ENABLED=0 GOGC=400 go -C "$1" build -trimpath -buildvcs=false -gcflags='all=-N -l -dwarf=false' \
    -ldflags="-s -w ${4:-}" -o "$PWD/$3" "$2"
}
