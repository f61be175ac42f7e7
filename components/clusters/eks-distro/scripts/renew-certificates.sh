#!/usr/bin/env bash
# Run by a timer: renews the control plane's certificates well before they expire, one control plane at a time.
RENEW_WITHIN_SECONDS=$((120 * 24 * 3600))
LOCK_KEY=/proxmox-eksd/renewing-certificates

is_due() {
  local file
  for file in "$PKI"/*.crt "$PKI"/etcd/*.crt; do
    [[ $file == *ca.crt ]] || openssl x509 -checkend "$RENEW_WITHIN_SECONDS" -noout -in "$file" || return 0
  done
  return 1
}

# The lease frees the lock if this node dies with it.
take_lock() {
  local lease
  lease=$(etcd_at "$ADDRESS" lease grant "$(scaled 1200)" | cut -d' ' -f2) || return
  if [[ $(printf 'create("%s") = "0"\n\nput %s %s --lease=%s\n\n\n' "$LOCK_KEY" "$LOCK_KEY" "$NODE" "$lease" |
    etcd_at "$ADDRESS" txn) == SUCCESS* ]]; then
    echo "$lease" >"$STATE/renewal-lease"
  else
    etcd_at "$ADDRESS" lease revoke "$lease"
    return 1
  fi
}

restart_pod() {
  local running
  running=$(containers_named "$1")
  for id in $running; do ctr --namespace k8s.io tasks kill "$id" || true; done
  wait_for 180 "$1 to start again" is_running_anew "$1" "$running"
}

is_due || exit 0
doing "wait for its turn"
wait_for 480 "another control plane to finish renewing" take_lock
doing "renew the certificates"
kubeadm certs renew all --config "$KUBEADM_CONFIG"
hand_over_vip
# etcd reads its certificates anew for each connection, so it keeps running and quorum is never at stake.
for pod in kube-apiserver kube-controller-manager kube-scheduler; do restart_pod "$pod"; done
await_own_health
etcd_at "$ADDRESS" lease revoke "$(<"$STATE/renewal-lease")"
