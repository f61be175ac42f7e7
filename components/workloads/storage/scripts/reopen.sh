#!/bin/sh
# On a rebuilt node the kubelet makes a volume's missing folder anew, for root alone. This gives it the modes of setup.sh.
set -eu
volumes=$1

reopen() {
  # With a file in it, it is in use, and its mode is its user's choice. Folders alone are the kubelet's, for subPath.
  if [ -z "$(find "$1" ! -type d | head -n 1)" ]; then chmod -R 777 "$1"; fi
}

trap 'exit 0' TERM
chmod 700 "$volumes"
while true; do
  find "$volumes" -mindepth 1 -maxdepth 1 -type d -name 'pvc-*' -user "$(id -u)" ! -perm -002 |
    while read -r folder; do reopen "$folder" || true; done
  sleep 5 &
  wait
done
