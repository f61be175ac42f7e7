#!/usr/bin/env bash
# What the steps that make a control plane share.
: "${PKI_PATHS:?}" "${PKI_CONTENTS:?}" "${PEERS:?}" "${VIP:?}" "${REVISION:?}"

write_pki() {
  local i
  for i in "${!PKI_PATHS[@]}"; do write_file "$PKI/${PKI_PATHS[i]}" 600 "${PKI_CONTENTS[i]}"; done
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

# found_cluster KUBEADM_ARGUMENT...
found_cluster() {
  doing "run kubeadm init"
  # It takes the VIP as soon as the API server answers, which is before kubeadm needs the VIP.
  systemctl enable keepalived
  systemctl restart keepalived
  kubeadm_or_explain init --config "$KUBEADM_CONFIG" --skip-token-print "$@"
  rm -f /etc/kubernetes/super-admin.conf
  echo "$REVISION" >"$STATE/revision"
}
