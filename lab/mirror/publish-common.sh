#!/usr/bin/env bash
# Fills the current folder with what the mirror serves for every release, each file under its real host and path.
set -euo pipefail
debian=$1 runc=$2
here=$(dirname "$0")

publish_runc() (
  local folder=github.com/opencontainers/runc/releases/download/v1.4.3
  mkdir -p "$folder"
  cd "$folder"
  ln -s "$runc/bin/runc" runc.amd64
  sha256sum runc.amd64 >runc.sha256sum
)

publish_apt() {
  mkdir -p apt.lab.test/debian
  ln -s "$debian"/apt/*.deb apt.lab.test/debian/
  cp "$debian/apt/Packages" apt.lab.test/debian/
}

publish_ubuntu_image() (
  local noble=cloud-images.ubuntu.com/releases/noble image=ubuntu-24.04-server-cloudimg-amd64.img
  mkdir -p "$noble/release/unpacked" "$noble/release-20261201"
  printf '%s\n' serial=20261201 orig_prefix=noble-server-cloudimg suite=noble build_name=server \
    >"$noble/release/unpacked/build-info.txt"
  cd "$noble/release-20261201"
  echo 'A placeholder for the Ubuntu cloud image.' >"$image"
  sha256sum --binary "$image" >SHA256SUMS
)

publish_debian_image() (
  local trixie=cloud.debian.org/images/cloud/trixie image=debian-13-genericcloud-amd64-20261201-1.qcow2
  mkdir -p "$trixie/latest" "$trixie/20261201-1"
  echo '{"items":[{"data":{"info":{"version":"20261201-1"}}}]}' >"$trixie/latest/debian-13-genericcloud-amd64.json"
  cd "$trixie/20261201-1"
  echo 'A placeholder for the Debian cloud image.' >"$image"
  sha512sum "$image" >SHA512SUMS
)

publish_cilium_chart() (
  local schema=${REFERENCE_DATA:-}/cilium-1.20.0.values.schema.json chart=cilium-1.20.0.tgz
  mkdir helm.cilium.io
  cd helm.cilium.io
  cp -r "$here/cilium" cilium
  if [[ -f $schema ]]; then cp "$schema" cilium/values.schema.json; fi
  tar --create --gzip --remove-files --file "$chart" cilium
  cat >index.yaml <<YAML
apiVersion: v1
entries:
  cilium:
    - { apiVersion: v2, name: cilium, version: 1.20.0, urls: [$chart], digest: '$(sha256sum "$chart" | cut -d' ' -f1)' }
YAML
)

publish_runc
publish_apt
publish_ubuntu_image
publish_debian_image
publish_cilium_chart
