#!/usr/bin/env bash
# What the steps of every node share. `prepare` stages files and binaries; `activate` puts them to use.
: "${ADDRESS:?}"
STAGED=$STATE/staged
ARTIFACT_STORE=/opt/proxmox-eksd
# The kubelet does not start if these records were made under another policy, or for other CPUs or reservations.
KUBELET_ALLOCATIONS=(/var/lib/kubelet/{cpu,memory}_manager_state)
NEW_KUBELET_SETTINGS=$STATE/new-kubelet-settings
# It is not among the staged files, which change only in a drained node's turn.
SERVING_DROP_IN=/etc/proxmox-eksd/kubelet.d/20-serving-certificate.conf

staged_program() { awk -v name="$1" '$1 == name { print $2 "/" name }' "$STAGED/artifacts"; }

# staged PROGRAM ARGUMENT... runs a program of the staged release.
staged() { "$(staged_program "$1")" "${@:2}"; }

link_artifacts() {
  local name folder target
  mkdir -p /opt/cni/bin
  while read -r name folder; do
    target=/usr/local/bin
    [[ $name != cni-plugins ]] || target=/opt/cni/bin
    find "$folder" -maxdepth 1 -type f -executable -exec ln --symbolic --force --target-directory="$target" {} +
  done <"$STAGED/artifacts"
  for folder in "$ARTIFACT_STORE"/*; do
    grep -qF "$folder" "$STAGED/artifacts" || rm -rf "$folder"
  done
  find /usr/local/bin /opt/cni/bin -lname "$ARTIFACT_STORE/*" -xtype l -delete
}

# The kubelet refuses the first flag from 1.35 on, and kubeadm would remove it only at the end of an upgrade. kubeadm
# 1.35.0 fails on a file with no flags, so the node's own name stands in.
mend_kubelet_flags() {
  local file=$1 flags
  [[ -e $file ]] || return 0
  flags=$(sed -E "s/ ?--pod-infra-container-image=[^ \"]*//; s/=\" *\"/=\"--hostname-override=$NODE\"/" "$file")
  write_file "$file" 644 "$flags"$'\n'
}

install_files() {
  local interface file
  interface=$(ip -oneline -4 address show to "$ADDRESS" | awk '{ print $2; exit }')
  [[ $interface ]] || fail "no network interface has the node's address, $ADDRESS"
  for file in /etc/proxmox-eksd/kubelet.d/10-stack.conf /etc/systemd/system/kubelet.service; do
    [[ ! -e $file ]] || cmp --silent "$STAGED/files$file" "$file" || touch "$NEW_KUBELET_SETTINGS"
  done
  # A VM may boot with more or fewer cores, and no container outlives a boot.
  write_file /etc/tmpfiles.d/kubelet.conf 644 "$(printf 'r! %s\n' "${KUBELET_ALLOCATIONS[@]}")"$'\n'
  rm -rf /etc/containerd/mirrors.d /etc/proxmox-eksd/patches
  while IFS= read -r -d '' file; do
    install -D -m "$(stat --format=%a "$STAGED/files/$file")" "$STAGED/files/$file" "/$file"
  done < <(find "$STAGED/files" -type f -printf '%P\0')
  for file in /etc/keepalived/keepalived.conf /etc/cni/net.d/10-routed.conflist; do
    [[ ! -e $file ]] || sed -i "s/@INTERFACE@/$interface/; s/@MTU@/$(<"/sys/class/net/$interface/mtu")/" "$file"
  done
}

# Leaves the kubelet to the caller. Containers outlive the restart of containerd.
activate() {
  doing "activate the staged files and binaries"
  mend_kubelet_flags /var/lib/kubelet/kubeadm-flags.env
  if [[ -s $STATE/active ]] && cmp --silent "$STAGED/digest" "$STATE/active"; then return; fi
  rm -f "$STATE/active"
  link_artifacts
  install_files
  modprobe --all overlay br_netfilter
  sysctl --quiet --load /etc/sysctl.d/90-kubernetes.conf
  systemctl enable --quiet --no-reload containerd kubelet
  systemctl daemon-reload
  [[ ! -e /etc/systemd/system/pod-routes.service ]] || systemctl enable --quiet --now pod-routes
  blame containerd
  systemctl restart containerd
  write_to_disk
  cp "$STAGED/digest" "$STATE/active"
}

# Forgets the cluster. Callers have made sure that it doesn't count on this node.
wipe() {
  doing "clear what an earlier membership left"
  [[ -d /etc/kubernetes/manifests || -e /var/lib/kubelet/config.yaml ]] || return 0
  [[ ! -e /etc/keepalived/keepalived.conf ]] || systemctl disable --now keepalived
  # With it, kubeadm would first wait for an API that may be gone.
  rm -f /etc/kubernetes/admin.conf
  kubeadm reset --force --skip-phases=remove-etcd-member
  rm -rf /etc/kubernetes "$STATE/revision"
  if [[ -d /var/lib/etcd/member ]]; then
    rm -rf "$STATE/former-etcd"
    mv /var/lib/etcd/member "$STATE/former-etcd"
  fi
}

# ask_for_serving_certificate true|false takes effect when the kubelet next starts.
ask_for_serving_certificate() {
  [[ $1 == true ]] || { rm -f "$SERVING_DROP_IN" && return; }
  write_file "$SERVING_DROP_IN" 600 "apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
serverTLSBootstrap: true
"
}

remove_approver() {
  local unit=/etc/systemd/system/proxmox-eksd-approver.service
  [[ ! -e $unit ]] || systemctl disable --now "${unit##*/}"
  rm -f "$unit" /etc/proxmox-eksd/approver.sh
}

restart_kubelet() {
  doing "restart the kubelet"
  blame kubelet
  if [[ -e $NEW_KUBELET_SETTINGS ]]; then
    systemctl stop kubelet
    rm -f "${KUBELET_ALLOCATIONS[@]}" "$NEW_KUBELET_SETTINGS"
  fi
  systemctl restart kubelet
  wait_for 60 "the kubelet to be healthy" curl --fail --silent --show-error --max-time "$(scaled 2)" http://127.0.0.1:10248/healthz
}
