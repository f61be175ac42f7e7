#!/usr/bin/env bash
# Usage: load.sh on|off
# Stays on the node, where a unit runs it at each boot.
set -euo pipefail
hook=(PREROUTING --jump PROXMOX-EKSD)

for tool in iptables ip6tables; do
  [[ $tool == iptables || -e /proc/net/if_inet6 ]] || continue
  mangle=("$tool" --wait --table mangle)
  if [[ $1 == on ]]; then
    # This replaces our chain in one step, and leaves all others alone.
    "$tool-restore" --wait --noflush "${0%/*}/$tool.rules"
    "${mangle[@]}" --check "${hook[@]}" 2>/dev/null || "${mangle[@]}" --insert "${hook[@]}"
  elif "${mangle[@]}" --check "${hook[@]}" 2>/dev/null; then
    "${mangle[@]}" --delete "${hook[@]}"
    "${mangle[@]}" --flush PROXMOX-EKSD
    "${mangle[@]}" --delete-chain PROXMOX-EKSD
  fi
done
