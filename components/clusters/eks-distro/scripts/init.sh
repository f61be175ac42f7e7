#!/usr/bin/env bash
# Founds the cluster, unless it is there already. Runs once in a stack's life.

if [[ -e $STATE/revision ]]; then
  await_own_health
  exit
fi
wipe
write_pki
doing "look for a running cluster"
! answering_peer || exit 0
check_api_address
activate
found_cluster
