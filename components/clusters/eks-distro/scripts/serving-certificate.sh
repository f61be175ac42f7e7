#!/usr/bin/env bash
# Turns the kubelet's serving certificate on or off, or waits for it. Its containers keep running.
: "${ACTION:?}" "${KUBELET_PORT:?}" "${SERVING_DROP_IN:?}"

# Any answer will do, since curl has verified the certificate by then.
is_trusted() {
  curl --silent --show-error --max-time "$(scaled 3)" --output /dev/null --noproxy '*' \
    --cacert /etc/kubernetes/pki/ca.crt "https://${ADDRESS:?}:$KUBELET_PORT/healthz"
}

await_certificate() {
  doing "get the kubelet a serving certificate"
  local hint='"journalctl -u proxmox-eksd-approver" on a control plane says why it is not'
  wait_for 120 "its request to be approved ($hint)" is_trusted
}

# A kubelet that waits for a certificate has none at all, so it goes back to its self-signed one.
turn_on() {
  ask_for_serving_certificate true
  restart_kubelet
  doing "get the kubelet a serving certificate"
  (await_certificate) && report restarted && return
  ask_for_serving_certificate false
  systemctl restart kubelet
  fail "the kubelet is back on its earlier certificate"
}

turn_off() {
  remove_approver
  [[ -e $SERVING_DROP_IN ]] || return 0
  ask_for_serving_certificate false
  restart_kubelet
  report restarted
}

case $ACTION in
  await) if [[ -e $SERVING_DROP_IN ]]; then await_certificate; else report off; fi ;;
  on) turn_on ;;
  off) turn_off ;;
esac
