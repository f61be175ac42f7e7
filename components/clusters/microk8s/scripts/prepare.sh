#!/usr/bin/env bash
# Installs the snap. On a node that has joined, it disturbs nothing.
: "${CLUSTER_CA:?}" "${LAUNCH:?}"
declare -a PROXY

check_machine() {
  check_system
  [[ ${HOSTNAME,,} == "$NODE" ]] || fail "MicroK8s names a node after its host, which is $HOSTNAME; rename one of them"
  if { [[ -e $STATE/joined ]] && ! has_cluster_ca; } || { [[ ! -e $STATE/snap ]] && is_installed; }; then
    fail "this machine has a MicroK8s of another cluster; if that is over, run 'snap remove --purge microk8s; rm -r $STATE' on it"
  fi
}

# `snap set system proxy.https` would put the password on a command line. snapd reads both only as it starts.
point_snapd_at_store() {
  doing "give snapd the proxy and the mirrors' CA"
  blame snapd
  local wanted
  wanted=$(printf '%s\n' "${PROXY[@]}" "${MIRROR_CA?}" | sha256sum)
  if ! cmp --silent "$STATE/snapd" <(echo "$wanted"); then
    write_file /etc/proxmox-eksd/snapd.env 600 "$(printf '%s\n' "${PROXY[@]}")"$'\n'
    write_file /etc/systemd/system/snapd.service.d/proxmox-eksd.conf 644 $'[Service]\nEnvironmentFile=-/etc/proxmox-eksd/snapd.env\n'
    systemctl daemon-reload
    systemctl restart snapd
    echo "$wanted" >"$STATE/snapd"
  fi
  timeout "$(scaled 600)" snap wait system seed.loaded
}

check_machine
trust_mirror_ca
mirror_apt_sources
install_missing curl openssl snapd:snap
point_snapd_at_store
if [[ ! -e $STATE/joined ]]; then
  cmp --silent <(cat "$STATE/snap" /etc/microk8s.yaml) <(wanted_snap && printf '%s' "$LAUNCH") || remove_snap
  write_file "$STATE/cluster-ca.crt" 644 "$CLUSTER_CA"
  write_file /etc/microk8s.yaml 644 "$LAUNCH"
  install_snap
fi
