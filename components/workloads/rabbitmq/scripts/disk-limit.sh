#!/usr/bin/env bash
# Usage: disk-limit.sh [running]
# Makes the broker block publishers before the kubelet evicts pods, which by default is at 15% of a disk's size.
set -euo pipefail
: "${RABBITMQ_CONFIG_FILE:?}" "${RABBITMQ_CONFIG_FILES:?}"

RESERVED_PERCENT=17
FILE=$RABBITMQ_CONFIG_FILES/disk-limit.conf

kibibytes_of() { df -Pk "$1" | { read -r _ && read -r _ size _ && echo "$size"; }; }

limit=$(sed -n 's/^disk_free_limit.absolute = //p' "$RABBITMQ_CONFIG_FILE")
size=$(kibibytes_of "$HOME/mnesia")
# The kubelet watches the file systems of emptyDir volumes and of images. A volume with a disk of its own is on neither.
if [[ $size == "$(kibibytes_of "$HOME")" || $size == "$(kibibytes_of /)" ]]; then
  limit=$((limit + size * 1024 * RESERVED_PERCENT / 100))
fi

line="disk_free_limit.absolute = $limit"
[[ ! -e $FILE || $(<"$FILE") != "$line" ]] || exit 0
[[ ${1:-} != running ]] || rabbitmqctl set_disk_free_limit "$limit"
echo "$line" >"$FILE"
