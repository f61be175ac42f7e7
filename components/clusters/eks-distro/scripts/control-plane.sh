#!/usr/bin/env bash
# What the steps of a control plane share.
: "${ADDRESS:?}"
PKI=/etc/kubernetes/pki
export KUBEADM_CONFIG=/etc/proxmox-eksd/kubeadm.yaml
SNAPSHOTS=/var/lib/proxmox-eksd/snapshots

# etcd_at ADDRESS ARGUMENT...
etcd_at() {
  etcdctl --endpoints "https://$1:2379" --cacert "$PKI/etcd/ca.crt" \
    --dial-timeout "$(scaled 3)s" \
    --cert "$PKI/etcd/healthcheck-client.crt" --key "$PKI/etcd/healthcheck-client.key" "${@:2}"
}

# A member that is over its quota counts as healthy: it votes, and only a restart gives it a larger quota.
etcd_answers() {
  curl --fail --silent --show-error --max-time "$(scaled 5)" --cacert "$PKI/etcd/ca.crt" \
    --cert "$PKI/etcd/healthcheck-client.crt" --key "$PKI/etcd/healthcheck-client.key" "https://$1:2379/health?exclude=NOSPACE"
}

# kubectl_at ADDRESS ARGUMENT...
kubectl_at() { kubectl --kubeconfig /etc/kubernetes/admin.conf --server "https://$1:6443" --request-timeout "$(scaled 20)s" "${@:2}"; }

# Succeeds only for a ready API server of this very cluster.
api_answers() {
  curl --fail --silent --show-error --max-time "$(scaled 3)" --cacert "$PKI/ca.crt" \
    --cert "$PKI/apiserver-kubelet-client.crt" --key "$PKI/apiserver-kubelet-client.key" "https://$1:6443/readyz"
}

await_own_health() {
  doing "wait for this control plane to be healthy"
  blame kubelet
  wait_for 240 "its etcd member" etcd_answers "$ADDRESS"
  wait_for 240 "its API server" api_answers "$ADDRESS"
}

# False behind a load balancer.
has_vip() { [[ -e $STATE/staged/files/etc/keepalived/keepalived.conf ]]; }

# A restarted keepalived comes back as a backup, and another has the VIP within a second.
hand_over_vip() {
  ! has_vip || [[ $(etcd_at "$ADDRESS" member list | wc -l) == 1 ]] || systemctl restart keepalived
}

# save_snapshot NAME
save_snapshot() {
  doing "save an etcd snapshot"
  install -d -m 700 "$SNAPSHOTS"
  # A busy etcd now and then breaks the stream off.
  wait_for 120 "a whole snapshot" etcd_at "$ADDRESS" snapshot save "$SNAPSHOTS/$1"
}

containers_named() { ctr --namespace k8s.io containers list --quiet "labels.\"io.kubernetes.container.name\"==$1"; }
export CONTAINERD_SUPPRESS_DEPRECATION_WARNINGS=true

# is_running_anew NAME EARLIER_IDS
is_running_anew() {
  local id running
  running=$(ctr --namespace k8s.io tasks list --quiet)
  for id in $(containers_named "$1"); do
    [[ $2 == *$id* || $running != *$id* ]] || return 0
  done
  return 1
}

# show_pod_logs NAME... adds their last lines to the log, where a failure shows them.
show_pod_logs() {
  local name newest
  for name; do
    newest=$(find /var/log/pods -path "*/$name/*.log" ! -empty -printf '%T@ %p\n' 2>/dev/null | sort -n | tail -n 1) || true
    [[ -z $newest ]] || tail -n 3 "${newest#* }" | sed "s/^\S* \S* \S* /$name: /"
  done
}

kubeadm_or_explain() {
  blame kubelet
  kubeadm "$@" || { show_pod_logs etcd kube-apiserver; fail "kubeadm $1 failed; the lines above say why"; }
}
