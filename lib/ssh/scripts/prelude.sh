#!/usr/bin/env bash
# Goes before every script. Commands print to the node's log; only `report` and a failure reach Pulumi.
set -Eeuo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C DEBIAN_FRONTEND=noninteractive
umask 022

NODE=$1
STEP=$2
STATE=/var/lib/proxmox-eksd
LOG=/var/log/proxmox-eksd/$STEP.log
DOING=start
SUSPECT=

report() { printf '%s\n' "$*" >&3; }

doing() {
  DOING=$* SUSPECT=
  printf '== %s %s\n' "$(date -u +%FT%TZ)" "$*"
}

# Names the unit whose journal explains a failure of the current action.
blame() { SUSPECT=$1; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# scaled SECONDS prints a timeout for this machine, which its operator may have said is slow.
scaled() { echo $(($1 * ${TIMEOUT_FACTOR:-1})); }

# wait_for SECONDS WHAT COMMAND...
wait_for() {
  local what=$2 seconds deadline seen
  seconds=$(scaled "$1")
  deadline=$((SECONDS + seconds))
  shift 2
  until seen=$("$@" 2>&1); do
    ((SECONDS < deadline)) || fail "waited $seconds s for $what${seen:+: $seen}"
    sleep 0.3
  done
}

# write_file PATH MODE CONTENT. Never leaves half a file, nor a readable copy of a private one.
write_file() {
  local temporary
  mkdir -p "${1%/*}"
  temporary=$(mktemp "${1%/*}/.new.XXXXXX")
  printf '%s' "$3" >"$temporary"
  chmod "$2" "$temporary"
  sync "$temporary"
  mv "$temporary" "$1"
}

# Names the file systems, since a plain `sync` would also wait for a pod's network volume whose server is gone.
write_to_disk() { sync --file-system / "$STATE"; }

explain_failure() {
  printf '%s: step "%s" failed while trying to %s. The end of %s:\n' "$NODE" "$STEP" "$DOING" "$LOG"
  tac "$LOG" | sed '/^== /Q' | tac | tail -n 25
  if [[ $SUSPECT ]]; then
    printf -- '-- the last lines of %s:\n' "$SUSPECT"
    journalctl --quiet --no-pager --output=cat --lines=8 --unit="$SUSPECT"
  fi
}

# Join tokens and the passwords in URLs are the secrets that other programs print.
redact() { sed -E 's/\b([a-z0-9]{6})\.[a-z0-9]{16}\b/\1.[secret]/g; s#://[^/@ ]+@#://[secret]@#g' | cut -c 1-1000; }

finish() {
  local status=$?
  # Pulumi never runs a step again that has succeeded, so its work must outlive a power cut.
  if ((status == 0)); then write_to_disk; else explain_failure 2>&1 | redact >&4; fi
  exit "$status"
}

mkdir -p "$STATE"
install -d -m 700 "${LOG%/*}"
# A script outlives a Pulumi that was killed, so the next run may find it still at work.
exec 5>"$STATE/lock"
flock --wait "$(scaled 600)" 5 || fail "$NODE: waited $(scaled 600) s for an earlier step to end"
exec 3>&1 4>&2 >"$LOG" 2>&1
trap finish EXIT
trap 'fail "the step ran out of time"' TERM
