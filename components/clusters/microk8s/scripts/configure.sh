#!/usr/bin/env bash
# Brings a drained node to its channel and settings.
FORMER=$STATE/former-args
FORMER_FILES=$STATE/former-files

refresh_snap() {
  [[ $(<"$STATE/snap") != "$(wanted_snap)" ]] || return 0
  doing "refresh MicroK8s to $CHANNEL"
  blame snapd
  snap refresh microk8s --channel="$CHANNEL"
  wanted_snap >"$STATE/snap"
}

# A lone control plane that stayed down could not be drained for the edit that mends it.
change_settings() {
  rm -rf "$FORMER" "$FORMER_FILES"
  cp -a "$DATA/args" "$FORMER"
  [[ ! -e $CLUSTER_FILES ]] || cp -a "$CLUSTER_FILES" "$FORMER_FILES"
  write_settings
  restart_services
  export DOING="start with the new settings"
  if ! (await_health); then
    journalctl --quiet --no-pager --output=cat --unit=snap.microk8s.daemon-kubelite --since=-1min --grep='^error' --lines=4 || true
    rm -r "$DATA/args/certs.d"
    cp -a "$FORMER/." "$DATA/args/"
    [[ ! -e $FORMER_FILES ]] || cp -aT "$FORMER_FILES" "$CLUSTER_FILES"
    snap restart microk8s.daemon-containerd microk8s.daemon-kubelite
    fail "the node is back on its earlier settings"
  fi
  rm -rf "$FORMER" "$FORMER_FILES"
}

[[ $(<"$STATE/revision") != "$REVISION" ]] || exit 0
echo changing >"$STATE/revision"

# A restarted keepalived comes back as a backup, and another has the VIP within a second.
[[ $HOLDS_VIP == false ]] || systemctl restart keepalived
refresh_snap
change_settings
start_own_units
echo "$REVISION" >"$STATE/revision"
