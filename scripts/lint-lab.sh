#!/usr/bin/env bash
# Lints the Python and Go of the lab and its tests. It runs every check, and fails if any of them does.
set -euo pipefail
cd "$(dirname "$0")/.."

require() {
  command -v "$1" >/dev/null || { echo "$1 is not on PATH; install it from $2" >&2 && exit 1; }
}
require ruff https://docs.astral.sh/ruff/installation/
require go https://go.dev/doc/install
require gofmt https://go.dev/doc/install

files() { git ls-files -z --cached --others --exclude-standard "$1"; }
status=0

files '*.py' | xargs -0 ruff check --quiet --no-cache --config lab/ruff.toml || status=1
files '*.py' | xargs -0 ruff format --check --quiet --no-cache --config lab/ruff.toml || status=1

# gofmt lists the files that it would change, but exits with 0.
unformatted=$(files '*.go' | xargs -0 gofmt -l) || status=1
if [[ -n $unformatted ]]; then
  printf 'These files are not formatted; run "gofmt -w" on them:\n%s\n' "$unformatted" >&2
  status=1
fi

# Only the agent is vetted: the other Go files import Kubernetes, Pulumi or CoreDNS, which take minutes to download
# and compile.
CGO_ENABLED=0 go -C lab/rancher/agent vet ./... || status=1

exit "$status"
