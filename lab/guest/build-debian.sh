#!/usr/bin/env bash
# Makes root/, a Debian 13 like the cloud image; apt/, what guests can install; and extras/, unpacked programs that they lack.
set -euo pipefail

installed=(
  systemd systemd-sysv systemd-resolved dbus cloud-init openssh-server sudo
  apt ca-certificates curl e2fsprogs iproute2 iptables libseccomp2 mount openssl procps util-linux
)
extras=(busybox-static containerd containernetworking-plugins etcd-client etcd-server runc)

# keepalived is installed and purged again, which leaves its libraries: a guest then has one package to fetch.
# A mount namespace keeps mmdebstrap's mounts off the host, even if it is killed.
# shellcheck disable=SC2016 # mmdebstrap expands $1
unshare --mount mmdebstrap --mode=root --variant=apt --include="${installed[*]} keepalived" \
  --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --customize-hook='chroot "$1" dpkg --purge keepalived' \
  --customize-hook="mkdir apt && cd apt && APT_CONFIG=\$MMDEBSTRAP_APT_CONFIG apt-get download keepalived iptables ${extras[*]}" \
  trixie root

mkdir extras
for package in "${extras[@]}"; do
  dpkg-deb --extract apt/"$package"_*.deb extras
  rm apt/"$package"_*.deb
done

cd apt
for file in *.deb; do
  # apt would encode the % that stands for an epoch's colon.
  name=${file%%_*}.deb
  mv "$file" "$name"
  dpkg-deb --field "$name"
  printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' "$name" "$(stat -c %s "$name")" "$(sha256sum "$name" | cut -d' ' -f1)"
done >Packages
