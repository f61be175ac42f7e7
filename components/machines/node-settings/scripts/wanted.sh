#!/usr/bin/env bash
# What the node should have, and where it remembers what it had.
: "${OWNER:?}" "${WANTED?}"
RECORDS=$STATE/settings
# A script that brings back the sysctls from before a trial. A boot does the same, and clears it.
ROLLBACK=/run/proxmox-eksd-rollback.sh
ROLLBACK_UNIT=proxmox-eksd-rollback
declare -A PACKAGES=() MODULES=() SYSCTLS=()
mkdir -p "$RECORDS"/{wanted,packages,modules,sysctls}
shopt -s nullglob

# Reads the lines of wanted.ts. Of two lines about one thing, the later wins.
# shellcheck disable=SC2034 # The other libraries read these.
read_wanted() {
  local kind name value
  while read -r kind name value; do
    case $kind in
      package) PACKAGES[$name]=$value ;;
      module) MODULES[$name]=$value ;;
      sysctl) SYSCTLS[$name]=$value ;;
    esac
  done
}

# write_wanted FOLDER. The folder has a file for each component that gives this node settings.
write_wanted() { write_or_remove "$1/$OWNER.txt" "$WANTED"; }

write_or_remove() { if [[ $2 ]]; then write_file "$1" 644 "$2"; else rm -f "$1"; fi; }

sorted() { (($# == 0)) || printf '%s\n' "$@" | sort; }

# is_among WORD WORD...
is_among() { [[ " ${*:2} " == *" $1 "* ]]; }

note() { report "$NODE: $*"; }

stop_rollback_timer() { ! systemctl is-active --quiet "$ROLLBACK_UNIT.timer" || systemctl stop "$ROLLBACK_UNIT.timer"; }

roll_back_sysctls() {
  stop_rollback_timer
  [[ ! -e $ROLLBACK ]] || bash "$ROLLBACK" || true
}
