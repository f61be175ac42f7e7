#!/usr/bin/env bash
# Packs Debian's containerd and CNI plugins as upstream and EKS Distro pack theirs, and makes the images' base layers.
set -euo pipefail
root=$1/root extras=$1/extras
# shellcheck source=archive.sh
source "$2"

# Usage: stage FOLDER FILE...
stage() {
  install -D --target-directory "stage/$1" "${@:2}"
}

# Usage: stage_libraries FOLDER PROGRAM...
stage_libraries() {
  local folder=$1 program library
  shift
  for program; do
    for library in $("$root/usr/lib64/ld-linux-x86-64.so.2" --library-path "$root/usr/lib/x86_64-linux-gnu" --list "$program" |
      awk '$2 == "=>" && $1 !~ "^/" { print $3 }'); do
      stage "$folder/lib/x86_64-linux-gnu" "$library"
    done
  done
  stage "$folder/lib64" "$root/usr/lib64/ld-linux-x86-64.so.2"
}

layer() {
  tar --create --zstd --file "$1.tar.zst" --directory "stage/$1-image" .
}

stage containerd/bin "$extras"/usr/bin/{containerd,containerd-shim-runc-v2,ctr}
tar --create --use-compress-program 'gzip --fast' --file containerd.tar.gz --directory stage/containerd bin

stage cni-plugins "$extras"/usr/lib/cni/{bridge,host-local,loopback,portmap}
eks_archive cni-plugins.tar.gz stage/cni-plugins github.com/containernetworking/plugins last

# conda-forge's Kubernetes servers need no library, only the loader.
stage_libraries loader-image
layer loader

stage_libraries etcd-libraries-image "$extras"/usr/bin/{etcd,etcdctl}
layer etcd-libraries

stage iptables-image/usr/sbin "$root/usr/sbin/xtables-nft-multi"
stage iptables-image/usr/lib/x86_64-linux-gnu/xtables "$root"/usr/lib/x86_64-linux-gnu/xtables/*
stage iptables-image/etc "$root/etc/protocols"
stage_libraries iptables-image "$root/usr/sbin/xtables-nft-multi" "$root/usr/lib/x86_64-linux-gnu/xtables/libxt_statistic.so"
for name in ip{,6}tables{,-save,-restore}; do
  ln -s xtables-nft-multi "stage/iptables-image/usr/sbin/$name"
done
layer iptables

stage busybox-image/bin "$extras/usr/bin/busybox"
chroot stage/busybox-image /bin/busybox --install -s /bin
install -d -m 1777 stage/busybox-image/tmp
layer busybox

rm -r stage
