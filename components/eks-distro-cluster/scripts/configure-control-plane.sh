#!/usr/bin/env bash
# Brings a drained control plane to its staged release and settings.
: "${REVISION:?}" "${FIRST:?}" "${LAST:?}" "${VERSION:?}" "${COREDNS_IMAGE:?}" "${KUBE_PROXY_DIGEST?}"
declare -a IGNORED_CHECKS
MANIFESTS=/etc/kubernetes/manifests

# Beside the old one, so that the API server always has a pair. It reloads them by itself.
renew_api_certificate() {
  doing "issue the API server's certificate"
  local work=$STATE/api-certificate
  rm -rf "$work"
  install -D -m 600 -t "$work" "$PKI"/ca.{crt,key}
  sed "s#^kind: ClusterConfiguration\$#&\ncertificatesDir: $work#" "$KUBEADM_CONFIG" >"$work/kubeadm.yaml"
  kubeadm init phase certs apiserver --config "$work/kubeadm.yaml"
  mv "$work"/apiserver.{crt,key} "$PKI/"
  rm -rf "$work"
}

leads_upgrade() { [[ $FIRST == true ]] && ! grep -q "image: .*:$VERSION\$" "$MANIFESTS/kube-apiserver.yaml"; }

upgrade() {
  local checks
  # kubeadm's Corefile migration doesn't know -eks- tags, and its test Job needs a node that isn't cordoned.
  checks=$(IFS=, && echo "CoreDNSUnsupportedPlugins,CoreDNSMigration,CreateJob,ControlPlaneNodesReady${IGNORED_CHECKS:+,${IGNORED_CHECKS[*]}}")
  local arguments=(--ignore-preflight-errors "$checks" --skip-phases addon --etcd-upgrade=false)
  doing "store the cluster's settings"
  kubeadm init phase upload-config kubeadm --config "$KUBEADM_CONFIG"
  doing "run kubeadm upgrade"
  if leads_upgrade; then
    # To kubeadm, -eks- makes a pre-release, and release 10 is older than 9. The preview has checked the step.
    kubeadm_or_explain upgrade apply "$VERSION" --yes --force --allow-experimental-upgrades "${arguments[@]}"
  else
    kubeadm_or_explain upgrade node "${arguments[@]}"
  fi
  # Each upgrade leaves copies there.
  rm -rf /etc/kubernetes/tmp
}

# Not left to kubeadm upgrade, which compares the tags as text and then skips etcd, and never applies its flags.
update_etcd() {
  doing "update etcd"
  local wanted=$STATE/etcd-manifest running
  rm -rf "$wanted"
  KUBEADM_INIT_DRYRUN_DIR=$wanted kubeadm init phase etcd local --config "$KUBEADM_CONFIG" --dry-run >/dev/null
  wanted=$(find "$wanted" -name etcd.yaml)
  # These two only matter to a member that has no data yet.
  ! cmp --silent <(grep -v -e --initial-cluster "$wanted") <(grep -v -e --initial-cluster "$MANIFESTS/etcd.yaml") || return 0
  running=$(containers_named etcd)
  cp "$MANIFESTS/etcd.yaml" "$STATE/etcd-before.yaml"
  write_file "$MANIFESTS/etcd.yaml" 600 "$(with_own_membership "$wanted")"$'\n'
  if ! (wait_for 180 "the new etcd to be healthy" is_new_etcd_healthy "$running"); then
    show_pod_logs
    mv "$STATE/etcd-before.yaml" "$MANIFESTS/etcd.yaml"
    fail "etcd is back on its earlier settings"
  fi
}

# Without its data, a member with kubeadm init's flags would found a cluster of its own.
with_own_membership() {
  awk 'NR == FNR { if (/--initial-cluster/) own = own $0 "\n"; next } /--initial-cluster/ { printf "%s", own; own = ""; next } 1' \
    "$MANIFESTS/etcd.yaml" "$1"
}

is_new_etcd_healthy() { is_running_anew etcd "$1" && etcd_at "$ADDRESS" endpoint health; }

# Last, since kube-proxy must not be newer than any API server.
update_addons() {
  doing "update kube-proxy and CoreDNS"
  if [[ $KUBE_PROXY_DIGEST ]]; then
    kubeadm init phase addon kube-proxy --config "$KUBEADM_CONFIG"
    # Its pods read their settings only as they start.
    kubectl_at "$ADDRESS" --namespace kube-system set env daemonset/kube-proxy "SETTINGS_DIGEST=$KUBE_PROXY_DIGEST"
  fi
  kubectl_at "$ADDRESS" --namespace kube-system set image deployment/coredns "coredns=$COREDNS_IMAGE"
}

[[ $(<"$STATE/revision") != "$REVISION" ]] || exit 0
echo changing >"$STATE/revision"

activate
doing "pull the control plane's images"
kubeadm config images pull --config "$KUBEADM_CONFIG"
hand_over_vip
wait_for 30 "the VIP to answer" kubectl --kubeconfig /etc/kubernetes/admin.conf get --raw /readyz
if leads_upgrade && [[ ! -e $SNAPSHOTS/before-$VERSION.db ]]; then save_snapshot "before-$VERSION.db"; fi
renew_api_certificate
update_etcd
await_own_health
upgrade
restart_kubelet
await_own_health
[[ $LAST == false ]] || update_addons
echo "$REVISION" >"$STATE/revision"
