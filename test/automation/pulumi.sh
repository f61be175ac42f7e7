#!/usr/bin/env bash
# Stands in for Pulumi's CLI. An update does what UP says; the scenarios run the real one.
set -euo pipefail
[[ $* =~ --event-log\ ([^ ]+) ]] && events=${BASH_REMATCH[1]}
case "$1 $2" in
  version*) echo v3.200.0 ;; # The last ones that write their events to a file.
  'stack output') echo '{"kubeconfig": "planted"}' ;;
  'stack history') echo '[]' ;;
  preview*) echo '{"summaryEvent": {"resourceChanges": {}}}' >>"$events" && sleep 0.25 ;;
  up*) exec >>"$events" && eval "${UP:-}" ;;
esac
