#!/usr/bin/env bash
# What the steps that make a control plane share.
: "${PKI_PATHS:?}" "${PKI_CONTENTS:?}" "${PEERS:?}" "${API_SERVER:?}" "${REVISION:?}"
SIGNING_PATCH=/etc/proxmox-eksd/patches/kube-controller-manager-rotation+json.yaml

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

# with_signing_ca CONFIG prints a config for kubeadm's init or join. During a CA rotation ca.crt has two certificates,
# and the controller manager can't sign with such a file. So this writes a patch, which the caller removes.
with_signing_ca() {
  [[ -e $PKI/signing-ca.crt ]] || { echo "$1" && return; }
  write_file "$SIGNING_PATCH" 600 "- op: add
  path: /spec/containers/0/command/-
  value: --cluster-signing-cert-file=$PKI/signing-ca.crt
"
  [[ $1 != *$'\npatches:'* ]] || { echo "$1" && return; }
  sed -E "s#^kind: (Init|Join)Configuration\$#&\npatches: { directory: ${SIGNING_PATCH%/*} }#" <<<"$1"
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
  write_file "$STATE/init.yaml" 600 "$(with_signing_ca "$(<"$KUBEADM_CONFIG")")"$'\n'
  kubeadm init --config "$STATE/init.yaml" --skip-token-print "$@" || explain_failed_init
  rm -f /etc/kubernetes/super-admin.conf "$STATE/init.yaml" "$SIGNING_PATCH"
  echo "$REVISION" >"$STATE/revision"
}
