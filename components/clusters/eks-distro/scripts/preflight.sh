#!/usr/bin/env bash
# Tries the staged release and settings without putting them to use, so that a fault shows before the node's drain.
: "${ETCD_VERSION:?}" "${STAGED:?}"
declare -a API_SERVER_FLAGS CONTROLLER_MANAGER_FLAGS SCHEDULER_FLAGS ETCD_FLAGS

TRIAL=$STATE/trial

# try_flags NAME COMMAND... Each of these programs parses its flags before it prints its version.
try_flags() {
  local output
  doing "try the flags of $1"
  output=$("${@:2}" --version 2>&1) ||
    fail "$1 refuses its extraArgs: $(grep -m 1 -iE '^error|unknown|invalid|not defined|unrecognized|failed' <<<"$output" || head -n 1 <<<"$output")"
}

# try_flags_in_image NAME FLAG... runs the program from the image's files, as no pod can be had for it.
try_flags_in_image() (
  (($# > 1)) || exit 0
  local image root
  image=$(staged_control_plane_images | grep "/$1:")
  pull_images 120 "$image"
  mkdir -p "$TRIAL"
  # containerd remembers a mount point for a while after the unmount, and refuses to use it again.
  root=$(mktemp --directory "$TRIAL/image.XXXXXX")
  ctr --namespace k8s.io images mount "$image" "$root"
  trap 'ctr --namespace k8s.io images unmount --rm "$root" >/dev/null && rmdir "$root"' EXIT
  try_flags "$1" chroot "$root" "$@"
)

try_control_plane_flags() {
  try_flags_in_image kube-apiserver "${API_SERVER_FLAGS[@]}"
  try_flags_in_image kube-controller-manager "${CONTROLLER_MANAGER_FLAGS[@]}"
  try_flags_in_image kube-scheduler "${SCHEDULER_FLAGS[@]}"
  try_flags_in_image etcd "${ETCD_FLAGS[@]}"
}

# registry_settings ROOT prints all that decides how the containerd that is set up under ROOT pulls an image.
registry_settings() {
  sed -n '/\.registry\]$/,$p' "$1/etc/containerd/config.toml"
  cat "$1/etc/containerd/proxy.env"
  [[ ! -d $1/etc/containerd/mirrors.d ]] || (cd "$1/etc/containerd/mirrors.d" && grep -r '' . | sort)
}

# with_trial_containerd COMMAND... runs it against a second containerd, which has the staged settings and its own store.
with_trial_containerd() (
  local folder=$TRIAL/containerd config=$STAGED/files/etc/containerd daemon
  export CONTAINERD_ADDRESS=/run/proxmox-eksd-trial/containerd.sock
  rm -rf "$folder"
  install -d -m 700 "$folder" "${CONTAINERD_ADDRESS%/*}"
  # NRI's socket has one fixed path, which the running containerd holds.
  sed -e "s#/etc/containerd/mirrors.d#$config/mirrors.d#" -e '$a [plugins."io.containerd.nri.v1.nri"]\ndisable = true' \
    "$config/config.toml" >"$folder/config.toml"
  (
    while read -r variable; do export "${variable?}"; done <"$config/proxy.env"
    # It must not inherit the node's lock, nor the connection's output.
    exec timeout "$(scaled 1800)" "$(staged_program containerd)" --config "$folder/config.toml" --root "$folder/root" \
      --state "${CONTAINERD_ADDRESS%/*}/state" --address "$CONTAINERD_ADDRESS" &>"$folder/log" 3>&- 4>&- 5>&-
  ) &
  daemon=$!
  trap 'kill "$daemon"; wait "$daemon" || true; rm -rf "$folder" "${CONTAINERD_ADDRESS%/*}"' EXIT
  wait_for 30 "containerd to start with the new settings" ctr version
  "$@"
)

try_images() {
  doing "pull the images of the new settings"
  if [[ ${CONTROL_PLANE:?} == true ]]; then
    pull_control_plane_images 120
    try_control_plane_flags
  else
    pull_images 120 "$(staged_pause_image)"
  fi
}

# etcd 3.5 lists its members from one store and 3.6 from another. Before 3.5.26, the latter may still hold members that
# were removed, which would then count towards the majority.
refuse_zombie_members() {
  [[ $ETCD_VERSION != v3.5.* ]] && grep -q 'image: .*/etcd:v3\.5\.' /etc/kubernetes/manifests/etcd.yaml || return 0
  doing "compare etcd's two lists of members"
  local copy=$TRIAL/etcd/member/snap/db listed stored
  rm -rf "$TRIAL/etcd"
  install -d -m 700 "$TRIAL/etcd" "${copy%/*}"
  wait_for 120 "a whole snapshot" etcd_at "${ADDRESS:?}" snapshot save "$copy"
  # This leaves only the live pages, so the search finds no deleted member.
  etcdutl defrag --data-dir "$TRIAL/etcd"
  stored=$(grep -aoP '\{"id":\K\d+(?=,"peerURLs":)' "$copy" | sort -u)
  rm -rf "$TRIAL/etcd"
  listed=$(etcd_at "$ADDRESS" member list --write-out json | grep -oP '"ID":\K\d+' | sort -u)
  [[ $stored == "$listed" ]] || fail "etcd lists the members ${listed//$'\n'/ }, but its database has ${stored//$'\n'/ }," \
    "which etcd 3.6 would use. Set the release back, and restore a new snapshot, which writes both lists anew"
}

# For a node that has joined, and whose turn will bring new settings.
preflight() {
  if [[ $(registry_settings "") == "$(registry_settings "$STAGED/files")" ]]; then
    try_images
  else
    with_trial_containerd try_images
  fi
  [[ $CONTROL_PLANE == false ]] || refuse_zombie_members
}
