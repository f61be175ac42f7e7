#!/usr/bin/env bash
# What the steps that make a control plane share.
: "${PKI_PATHS:?}" "${PKI_CONTENTS:?}" "${PEERS:?}" "${API_SERVER:?}" "${REVISION:?}"

write_pki() {
  local i
  for i in "${!PKI_PATHS[@]}"; do write_file "$PKI/${PKI_PATHS[i]}" 600 "${PKI_CONTENTS[i]}"; done
  # api_answers logs in with it, since the API servers may refuse anonymous calls.
  kubeadm init phase certs apiserver-kubelet-client --config "$KUBEADM_CONFIG"
  # A data disk mounted there has one, and kubeadm wants the folder empty.
  [[ ! -d /var/lib/etcd/lost+found ]] || rmdir /var/lib/etcd/lost+found
}

# Prints the address of another control plane that answers.
answering_peer() {
  local peer
  for peer in "${PEERS[@]}"; do
    if [[ $peer != "$ADDRESS" ]] && api_answers "$peer" >/dev/null; then echo "$peer" && return; fi
  done
  return 1
}

explain_failed_init() {
  if ! has_vip && api_answers "$ADDRESS" && ! kubectl --kubeconfig /etc/kubernetes/super-admin.conf --request-timeout 10s get --raw /readyz; then
    doing "reach the API through the load balancer"
    fail "the API server is ready at $ADDRESS:6443, but this node can't reach it at $API_SERVER." \
      "The load balancer must pass TCP connections on to port 6443 of the control planes, without terminating TLS"
  fi
  show_pod_logs etcd kube-apiserver
  fail "kubeadm init failed; the lines above say why"
}

# found_cluster KUBEADM_ARGUMENT...
found_cluster() {
  doing "run kubeadm init"
  # It takes the VIP as soon as the API server answers, which is before kubeadm needs the VIP.
  if has_vip; then
    systemctl enable keepalived
    systemctl restart keepalived
  fi
  ask_for_serving_certificate "${SERVING_CERTIFICATE:?}"
  blame kubelet
  kubeadm init --config "$KUBEADM_CONFIG" --skip-token-print "$@" || explain_failed_init
  rm -f /etc/kubernetes/super-admin.conf
  echo "$REVISION" >"$STATE/revision"
}
