#!/usr/bin/env bash
# Follows a join, which brings the kubelet flags of the node that it went through. Reports the node's revision.
if [[ ! -e $STATE/revision ]]; then
  write_settings
  restart_services
  await_health
  start_own_units
  echo "$REVISION" >"$STATE/revision"
fi
report "$(<"$STATE/revision")"
