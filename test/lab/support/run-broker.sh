#!/usr/bin/env bash
# Usage, in new network, mount and process namespaces: run-broker.sh IMAGE FILES COMMAND...
# Runs COMMAND in the unpacked image, with the folder FILES where a pod has its ConfigMap and its Secret.
set -euo pipefail
image=$1 files=$2

ip link set lo up
mkdir -p "$image"/{dev,proc,etc/proxmox-eksd}
echo '127.0.0.1 localhost rabbitmq.rabbitmq.svc' >"$image/etc/hosts"
mount --rbind /dev "$image/dev"
mount -t proc proc "$image/proc"
mount -t tmpfs home "$image/var/lib/rabbitmq"
mount --bind "$files" "$image/etc/proxmox-eksd"

exec chroot "$image" env --ignore-environment \
  PATH=/opt/rabbitmq/sbin:/opt/erlang/bin:/usr/bin HOME=/var/lib/rabbitmq LANG=C.UTF-8 \
  ERL_CRASH_DUMP_SECONDS=0 ERL_LIBS=/opt/rabbitmq/plugins \
  RABBITMQ_NODENAME=rabbit@localhost \
  RABBITMQ_CONFIG_FILE=/etc/proxmox-eksd/config/rabbitmq.conf \
  RABBITMQ_CONFIG_FILES=/etc/proxmox-eksd/conf.d \
  RABBITMQ_ENABLED_PLUGINS_FILE=/etc/proxmox-eksd/config/enabled_plugins \
  "${@:3}"
