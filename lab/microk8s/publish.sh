#!/usr/bin/env bash
# Adds snapd and a channel of MicroK8s to the mirror in the current folder.
set -euo pipefail
version=$1 debian=$2 dqlite=$3 kubernetes=$4
here=$(dirname "$0")

publish_snapd() (
  cd apt.lab.test/debian
  install -D "$here/snapd/snap.py" package/usr/bin/snap
  install -D -m 644 "$here/snapd/snapd.service" package/usr/lib/systemd/system/snapd.service
  install -D -m 644 "$here/snapd/control" package/DEBIAN/control
  chmod -R go+rX package
  SOURCE_DATE_EPOCH=1 dpkg-deb --root-owner-group --build package snapd.deb >/dev/null
  rm -r package
  cat "$debian/apt/Packages" "$here/snapd/control" - >Packages <<STANZA
Filename: snapd.deb
Size: $(stat -c %s snapd.deb)
SHA256: $(sha256sum snapd.deb | cut -d' ' -f1)
STANZA
)

publish_snap() (
  mkdir -p "snaps.lab.test/microk8s/$version/stable"/{bin,cni}
  cd "snaps.lab.test/microk8s/$version/stable"
  cp -r "$here/snap/." .
  ln -sf "$dqlite"/{lib,libexec} .
  ln -sf "$kubernetes"/bin/{kube-{apiserver,controller-manager,scheduler,proxy},kubelet,kubectl} bin/
  ln -sf "$debian"/extras/usr/{bin/{containerd,containerd-shim-runc-v2,etcd,etcdctl},sbin/runc} bin/
  ln -sf "$debian"/extras/usr/lib/cni/{bridge,host-local,loopback,portmap} cni/
  ln -sf ../dqlite.sh bin/dqlite
  ln -sf ../dqlite.sh bin/dqlite-demo
  find -L . -type f -printf '%P\n' >../stable.index
)

publish_snapd
publish_snap
