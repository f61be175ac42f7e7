#!/usr/bin/env bash
# Founds the cluster, unless it is there already. Runs once in a stack's life.

refuse_taken_vip() {
  doing "check that the VIP is free"
  ip neighbour flush to "$VIP"
  timeout 1 bash -c "</dev/tcp/$VIP/6443" || true
  [[ $(ip neighbour show to "$VIP") != *lladdr* ]] || fail "another machine answers at the VIP, $VIP; choose a free address"
}

if [[ -e $STATE/revision ]]; then
  await_own_health
  exit
fi
wipe
write_pki
doing "look for a running cluster"
! answering_peer || exit 0
refuse_taken_vip
activate
found_cluster
