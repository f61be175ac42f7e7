#!/usr/bin/env bash
# Downloads and stages all that a node needs. On a node that has joined, it disturbs nothing.
: "${CLUSTER_CA:?}" "${MIRROR_CA?}" "${CONTROL_PLANE:?}" "${ARTIFACTS:?}" "${PATHS:?}" "${CONTENTS:?}"

check_machine() {
  check_system
  if [[ -e /etc/kubernetes/pki/ca.crt && $(</etc/kubernetes/pki/ca.crt) != "${CLUSTER_CA%$'\n'}" ]]; then
    fail "this machine belongs to another cluster; if that is over, run 'kubeadm reset' on it"
  fi
}

fetch() {
  local name=$1 sha256=$2 url=$3 folder=$4
  local work=$ARTIFACT_STORE/.$name
  rm -rf "$work"
  mkdir -p "$work/unpacked"
  through_proxy curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 \
    --speed-limit 1000 --speed-time 60 --output "$work/download" "$url" || fail "could not download $url"
  sha256sum --check --status <<<"$sha256  $work/download" || fail "$url doesn't have the SHA-256 $sha256"
  local unpack=(tar --extract --gzip --no-same-owner --file "$work/download" --directory "$work/unpacked")
  case $name in
    cni-plugins) "${unpack[@]}" ;;
    containerd) "${unpack[@]}" --strip-components=1 bin/{containerd,containerd-shim-runc-v2,ctr} ;;
    etcdctl | etcdutl) "${unpack[@]}" --transform='s#.*/##' --no-anchored "$name" ;;
    *) chmod 755 "$work/download" && mv "$work/download" "$work/unpacked/$name" ;;
  esac
  mv "$work/unpacked" "$folder"
  rm -rf "$work"
}

stage() {
  doing "download the release"
  local entry architecture name sha256 url folder job jobs=() i own next=$STAGED.new
  own=$(dpkg --print-architecture)
  rm -rf "$next"
  install -d -m 700 "$next"
  for entry in "${ARTIFACTS[@]}"; do
    read -r architecture name sha256 url <<<"$entry"
    [[ $architecture == "$own" ]] || continue
    folder=$ARTIFACT_STORE/$name-$sha256
    echo "$name $folder" >>"$next/artifacts"
    [[ -d $folder ]] || { fetch "$name" "$sha256" "$url" "$folder" & jobs+=($!); }
  done
  [[ -e $next/artifacts ]] || fail "the release has no binaries for $own"
  for job in "${jobs[@]}"; do wait "$job"; done

  for i in "${!PATHS[@]}"; do
    case ${PATHS[i]} in
      /etc/containerd/*) write_file "$next/files${PATHS[i]}" 600 "${CONTENTS[i]}" ;;
      *) write_file "$next/files${PATHS[i]}" 644 "${CONTENTS[i]}" ;;
    esac
  done
  printf '%s\n' "${ARTIFACTS[@]}" "${PATHS[@]}" "${CONTENTS[@]}" "$MIRROR_CA" | sha256sum >"$next/digest"
  rm -rf "$STAGED"
  mv "$next" "$STAGED"
}

staged_kubeadm() { "$(awk '$1 == "kubeadm" { print $2 }' "$STAGED/artifacts")/kubeadm" "$@"; }

# The kubelet itself would ignore a misspelt field.
validate_config() {
  doing "validate the kubeadm, kubelet and kube-proxy settings"
  local folder=$STAGED/files/etc/proxmox-eksd
  cat "$folder/kubeadm.yaml" <(echo ---) "$folder/kubelet.d/10-stack.conf" >"$STAGED/all.yaml"
  staged_kubeadm config validate --config "$STAGED/all.yaml"
}

pull_images() {
  doing "pull the control plane's images"
  local config=$STAGED/files/etc/proxmox-eksd/kubeadm.yaml wanted
  wanted=$(staged_kubeadm config images list --config "$config")
  # kubeadm would ask the registry even for those that a thick template holds.
  grep -qvxFf <(ctr --namespace k8s.io images list --quiet) <<<"$wanted" || return 0
  staged_kubeadm config images pull --config "$config"
}

disable_swap() {
  doing "turn swap off"
  swapoff --all
  sed -i -E 's/^([^#]\S*\s+\S+\s+swap\s)/#\1/' /etc/fstab
}

check_machine
trust_mirror_ca
mirror_apt_sources
install_missing curl iptables
stage
[[ $CONTROL_PLANE == false ]] || validate_config
if [[ ! -e $STATE/revision ]]; then
  disable_swap
  activate
  [[ $CONTROL_PLANE == false ]] || pull_images
elif [[ $CONTROL_PLANE == true ]]; then
  # Only a head start: the new images may need the registry settings that the node's turn will bring.
  pull_images || true
fi
