#!/usr/bin/env bash
# Usage: call-proxmox.sh METHOD PATH <FORM
# One call and the wait for its task, as one of Ansible's Proxmox modules would make them.
set -euo pipefail

api() {
  curl --fail-with-body --silent --show-error --max-time 120 --request "$1" "$PROXMOX_VE_ENDPOINT/api2/json$2" \
    --header @<(echo "Authorization: PVEAPIToken=$PROXMOX_VE_API_TOKEN") "${@:3}"
}

reply=$(api "$1" "$2" --data-binary @-)
[[ $reply =~ \"(UPID:([^:]+):[^\"]+)\" ]] || exit 0
task=/nodes/${BASH_REMATCH[2]}/tasks/${BASH_REMATCH[1]}/status
until reply=$(api GET "$task") && [[ $reply == *exitstatus* ]]; do
  ((SECONDS < 600)) || { echo "waited 600 s for $task" >&2 && exit 1; }
  sleep 0.1
done
[[ $reply == *'"exitstatus":"OK"'* ]] || { echo "$reply" >&2 && exit 1; }
