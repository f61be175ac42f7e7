#!/usr/bin/env bash
# Brings a drained control plane to its staged release and settings.
: "${REVISION:?}" "${FIRST:?}" "${LAST:?}" "${VERSION:?}" "${COREDNS_IMAGE:?}" "${KUBE_PROXY_DIGEST?}"
declare -a IGNORED_CHECKS
MANIFESTS=/etc/kubernetes/manifests
WANTED=$STATE/wanted-manifests
FORMER=$STATE/former-manifests
# Marks an upgrade that this node leads, until kubeadm has finished it.
LEADING=$STATE/leading-upgrade

begin_upgrade() {
  [[ $FIRST == true ]] && ! grep -q "image: .*:$VERSION\$" "$MANIFESTS/kube-apiserver.yaml" || return 0
  [[ -e $LEADING ]] || save_snapshot "before-$VERSION.db"
  touch "$LEADING"
}

# Beside the old one, so that the API server always has a pair. It reloads them by itself.
issue_api_certificate() {
  doing "issue the API server's certificate"
  local work=$STATE/api-certificate
  rm -rf "$work"
  install -D -m 600 -t "$work" "$PKI"/ca.{crt,key}
  sed "s#^kind: ClusterConfiguration\$#&\ncertificatesDir: $work#" "$KUBEADM_CONFIG" >"$work/kubeadm.yaml"
  kubeadm init phase certs apiserver --config "$work/kubeadm.yaml"
  mv "$work"/apiserver.{crt,key} "$PKI/"
  rm -rf "$work"
}

render_manifests() {
  doing "render the control plane's pods"
  rm -rf "$WANTED"
  KUBEADM_INIT_DRYRUN_DIR=$WANTED kubeadm init phase control-plane all --config "$KUBEADM_CONFIG" --dry-run >/dev/null
  KUBEADM_INIT_DRYRUN_DIR=$WANTED kubeadm init phase etcd local --config "$KUBEADM_CONFIG" --dry-run >/dev/null
  # It keeps the flags that it joined with: with those of init, it would found a cluster if it ever lost its data.
  awk 'NR == FNR { if (/--initial-cluster[=-]/) own = own $0 "\n"; next } /--initial-cluster=/ { printf "%s", own; next } 1' \
    "$MANIFESTS/etcd.yaml" "$WANTED/etcd.yaml" >"$WANTED/own"
  mv "$WANTED/own" "$WANTED/etcd.yaml"
}

is_etcd_healthy() { etcd_answers "$ADDRESS"; }

is_etcd_full() { [[ $(etcd_at "$ADDRESS" alarm list) == *NOSPACE* ]]; }

is_kubernetes_healthy() {
  local port
  api_answers "$ADDRESS" || return
  for port in 10257 10259; do
    curl --fail --silent --show-error --insecure --max-time "$(scaled 3)" "https://127.0.0.1:$port/healthz" || return
  done
}

# are_new_and_healthy HEALTH_CHECK NAME...
are_new_and_healthy() {
  local name
  for name in "${@:2}"; do
    [[ -v REPLACED[$name] ]] || continue
    is_running_anew "$name" "${REPLACED[$name]}" || { echo "$name is not running" && return 1; }
  done
  "$1"
}

# await_new_pods HEALTH_CHECK NAME... fails as soon as one of them has exited twice, and is started a third time.
await_new_pods() {
  local name id seen deadline=$((SECONDS + $(scaled 240)))
  local -A earlier=() starts=()
  # An API server exits while its etcd is away, so the exits before this wait don't count.
  for name in "${@:2}"; do earlier[$name]="${REPLACED[$name]:-} $(exited_containers "$name")"; done
  until seen=$(are_new_and_healthy "$@" 2>&1); do
    for name in "${@:2}"; do
      for id in $(containers_named "$name"); do
        [[ ${earlier[$name]} != *$id* ]] || continue
        earlier[$name]+=" $id" starts[$name]=$((${starts[$name]:-0} + 1))
      done
      ((${starts[$name]:-0} < 3)) || { echo "error: $name keeps exiting" && return 1; }
    done
    ((SECONDS < deadline)) || { echo "error: waited $(scaled 240) s for the new pods to be healthy: $seen" && return 1; }
    sleep 0.3
  done
}

exited_containers() {
  local id running
  running=$(ctr --namespace k8s.io tasks list --quiet)
  for id in $(containers_named "$1"); do [[ $running == *$id* ]] || echo "$id"; done
}

is_etcd_image_reported() {
  local image
  image=$(kubectl_at "$ADDRESS" --namespace kube-system get pod "etcd-$NODE" --output 'jsonpath={.spec.containers[0].image}') &&
    grep -qF "image: $image" "$MANIFESTS/etcd.yaml"
}

# await_or_roll_back HEALTH_CHECK NAME... If these pods don't turn healthy, all in REPLACED get their earlier manifests.
await_or_roll_back() {
  local name
  await_new_pods "$@" && return
  show_pod_logs "${@:2}"
  for name in "${!REPLACED[@]}"; do mv "$FORMER/$name.yaml" "$MANIFESTS/"; done
  wait_for 240 "the pods to be healthy on their earlier settings" is_kubernetes_healthy
  # The next preview reads from the API whether a new etcd has stayed, and the kubelet could report nothing meanwhile.
  wait_for 120 "the kubelet to report its etcd" is_etcd_image_reported
  fail "the pods are back on their earlier settings"
}

# Not left to kubeadm upgrade, which restarts the pods one by one for minutes, compares etcd's -eks- tags as text and
# then skips it, and never applies etcd's flags. All four go at once: while an API server runs without its etcd, the
# kubelet's calls to it hang, and the new etcd starts 45 s late.
replace_pods() {
  doing "restart the control plane's pods"
  local name kubernetes=(kube-apiserver kube-controller-manager kube-scheduler)
  declare -gA REPLACED=()
  rm -rf "$FORMER"
  cp -a "$MANIFESTS" "$FORMER"
  for name in etcd "${kubernetes[@]}"; do
    ! cmp --silent "$WANTED/$name.yaml" "$MANIFESTS/$name.yaml" || continue
    REPLACED[$name]=$(containers_named "$name")
    write_file "$MANIFESTS/$name.yaml" 600 "$(<"$WANTED/$name.yaml")"$'\n'
  done
  await_or_roll_back is_etcd_healthy etcd
  # A healthy etcd stays. It may have raised the cluster's version, and would then refuse its older program. The earlier
  # API server works with the newer etcd.
  unset 'REPLACED[etcd]'
  await_or_roll_back is_kubernetes_healthy "${kubernetes[@]}"
}

# Until the pods are healthy, a rollback needs the earlier version of cluster.files.
remove_former_files() {
  local folder
  for folder in /etc/proxmox-eksd/files/*; do [[ -e $STAGED/files$folder ]] || rm -rf "$folder"; done
}

# The rest of an upgrade: the kubelet's settings, RBAC, and what else a new version needs.
finish_with_kubeadm() {
  doing "run kubeadm upgrade"
  local checks
  # kubeadm's Corefile migration doesn't know -eks- tags, and its test Job needs a node that isn't cordoned.
  checks=$(IFS=, && echo "CoreDNSUnsupportedPlugins,CoreDNSMigration,CreateJob,ControlPlaneNodesReady${IGNORED_CHECKS:+,${IGNORED_CHECKS[*]}}")
  local arguments=(--ignore-preflight-errors "$checks" --skip-phases "addon,control-plane")
  wait_for 60 "the API to answer at the cluster's address" kubectl --kubeconfig /etc/kubernetes/admin.conf get --raw /readyz
  kubeadm init phase upload-config kubeadm --config "$KUBEADM_CONFIG"
  if [[ -e $LEADING ]]; then
    # To kubeadm, -eks- makes a pre-release, and release 10 is older than 9. The preview has checked the step.
    kubeadm upgrade apply "$VERSION" --yes --force --allow-experimental-upgrades "${arguments[@]}"
  else
    kubeadm upgrade node "${arguments[@]}"
  fi
  rm -rf "$LEADING" /etc/kubernetes/tmp
}

# Last, since kube-proxy must not be newer than any API server.
update_addons() {
  doing "update kube-proxy and CoreDNS"
  if [[ $KUBE_PROXY_DIGEST ]]; then
    kubeadm init phase addon kube-proxy --config "$KUBEADM_CONFIG"
    # Its pods read their settings only as they start.
    wait_for 60 "the API" kubectl_at "$ADDRESS" --namespace kube-system set env daemonset/kube-proxy "SETTINGS_DIGEST=$KUBE_PROXY_DIGEST"
  fi
  wait_for 60 "the API" kubectl_at "$ADDRESS" --namespace kube-system set image deployment/coredns "coredns=$COREDNS_IMAGE"
}

[[ $(<"$STATE/revision") != "$REVISION" ]] || exit 0
if is_etcd_full && ! grep -q "image: .*:$VERSION\$" "$MANIFESTS/kube-apiserver.yaml"; then
  fail "etcd is over its quota, so an upgrade can't be finished; set the release back, and raise the quota first"
fi
echo changing >"$STATE/revision"

activate
doing "pull the control plane's images"
pull_control_plane_images 300
begin_upgrade
hand_over_vip
issue_api_certificate
render_manifests
replace_pods
remove_former_files
# A lone control plane has kept the VIP, and its health check must now suit the new API server.
! has_vip || systemctl reload-or-restart keepalived
# The alarm would come back while any member has the former quota. Until it is lifted, kubeadm can write nothing.
if [[ $LAST == true ]] && is_etcd_full; then etcd_at "$ADDRESS" alarm disarm; fi
is_etcd_full || finish_with_kubeadm
restart_kubelet
await_own_health
[[ $LAST == false ]] || update_addons
echo "$REVISION" >"$STATE/revision"
