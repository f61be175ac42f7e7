#!/usr/bin/env bash
# Usage: test-lab.sh [--all] [--keep] [JEST_ARGUMENT...]
#        test-lab.sh --all [SCENARIO...]
# Runs the scenarios in a lab of their own. --all adds the slow ones; --keep reuses that lab and leaves it up.
# The second form gives each scenario a new lab, and records those that pass.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/node_modules/.bin:$PATH

keep=false
arguments=()
for argument; do
  case $argument in
    --all) export ALL_SCENARIOS=1 ;;
    --keep) keep=true ;;
    *) arguments+=("$argument") ;;
  esac
done

if [[ -v ALL_SCENARIOS && $keep == false && " ${arguments[*]}" != *' -'* ]]; then
  exec tsx scripts/scenarios/main.ts "${arguments[@]}"
fi

export XDG_STATE_HOME=${XDG_STATE_HOME:-$HOME/.local/state}/proxmox-eksd-scenarios
if [[ $keep == false ]]; then
  tsx lab/cli.ts down
  trap 'tsx lab/cli.ts down' EXIT
fi
tsx lab/cli.ts up --install --release 1-33-9 1-34-10 1-36-7
tsx lab/cli.ts tools >/dev/null
jest --selectProjects=lab --runInBand --testTimeout=1500000 \
  --reporters=default --reporters=./test/lab/support/progress.js --ci "${arguments[@]}"
