#!/usr/bin/env bash
# Makes the node a control plane, whatever an earlier try left. Reports the revision of its settings.
: "${ADDRESS:?}" "${PEERS:?}" "${JOIN_CONFIG:?}"

# Prints "ID ADDRESS" for each member, as PEER knows them.
etcd_members() { etcd_at "$1" member list | sed -E 's#^([0-9a-f]+),[^,]*,[^,]*, https://([0-9.]+):.*#\1 \2#'; }

find_peer() {
  doing "find a control plane that answers"
  local deadline=$((SECONDS + $(scaled 45)))
  until PEER=$(answering_peer); do
    ((SECONDS < deadline)) || fail "this cluster once existed, but no other control plane answers (${PEERS[*]})." \
      "Not founding a new one: bring a majority of them back, or set cluster.restore"
    sleep 1
  done
}

make_client_credentials() {
  write_pki
  kubeadm init phase certs etcd-healthcheck-client --config "$KUBEADM_CONFIG"
  kubeadm init phase kubeconfig admin --config "$KUBEADM_CONFIG"
}

is_member() {
  [[ -e $STATE/revision ]] || return 1
  local peer members
  peer=$(answering_peer) || return 0
  members=$(etcd_members "$peer") || return 0
  [[ $members$'\n' == *" $ADDRESS"$'\n'* ]]
}

# etcd would count them towards its majority, and kubeadm doesn't join beside them.
remove_stale_members() {
  local members id address
  members=$(etcd_members "$PEER") || return
  while read -r id address; do
    if [[ $address == "$ADDRESS" ]] || { [[ " ${PEERS[*]} " != *" $address "* ]] && ! etcd_answers "$address"; }; then
      etcd_at "$PEER" member remove "$id" || return
    fi
  done <<<"$members"
}

prepare_cluster() {
  doing "bring the cluster's settings and RBAC rules up to date"
  # From 1.36 on, kubeadm points a kubeconfig at the default path to this node's own API server, which doesn't run yet.
  local kubeconfig=/etc/kubernetes/joining.conf
  mv /etc/kubernetes/admin.conf "$kubeconfig"
  # A joining node takes its settings from the cluster, where the rollout of this run's may not have put them yet.
  kubeadm init phase upload-config kubeadm --config "$KUBEADM_CONFIG" --kubeconfig "$kubeconfig"
  # This node's release may need RBAC rules that only `init` and `upgrade apply` make, and an upgrade may not have got
  # that far. This phase makes them, and a token that lasts a minute.
  kubeadm init phase bootstrap-token --config "$KUBEADM_CONFIG" --kubeconfig "$kubeconfig" --skip-token-print
  rm "$kubeconfig"
}

join_cluster() {
  write_pki
  find_peer
  make_client_credentials
  doing "remove dead etcd members"
  # Before the wipe: half a join may have made this node one of two members, and then it is needed for the vote.
  wait_for 120 "etcd to drop its stale members" remove_stale_members
  wipe
  activate
  make_client_credentials
  wait_for 60 "the API" kubectl_at "$PEER" delete node "$NODE" --ignore-not-found
  prepare_cluster

  doing "run kubeadm join"
  JOIN_CONFIG=$(with_signing_ca "$JOIN_CONFIG")$'\n'
  join_by kubeadm_or_explain
  rm -f "$SIGNING_PATCH"
}

is_member || join_cluster
await_own_health
! has_vip || systemctl enable --now keepalived
report "$(<"$STATE/revision")"
