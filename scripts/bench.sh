#!/usr/bin/env bash
# Usage: bench.sh [--runs N] [create|upgrade|large|preview|scale...]
# Runs the benchmarks in a lab of their own.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/node_modules/.bin:$PATH
export XDG_STATE_HOME=${XDG_STATE_HOME:-$HOME/.local/state}/proxmox-eksd-bench

tsx bench/main.ts --check "$@" >&2
[[ " $* " != *' --help '* ]] || exit 0
tsx lab/cli.ts down
trap 'tsx lab/cli.ts down' EXIT
tsx lab/cli.ts up --install --release 1-33-9 >&2
# The lab has no route out, so whatever must be fetched is fetched before.
tsx lab/cli.ts tools >/dev/null
command -v ansible-playbook >/dev/null || bash lab/runtime/install-packages.sh ansible-core openssh-client >&2
tsx lab/cli.ts exec tsx bench/main.ts "$@"
