#!/usr/bin/env bash
# Takes from a builder all that makes it one machine. Nobody can log in afterwards.
: "${ACCOUNT:?}"

forget_first_boot() {
  doing "clear cloud-init's state and the network settings"
  cloud-init clean --logs --seed
  rm -f /etc/cloud/cloud.cfg.d/90-keep-host-keys.cfg /etc/netplan/50-cloud-init.yaml \
    /etc/network/interfaces.d/50-cloud-init* /etc/systemd/network/10-cloud-init-*
  sed -i "/\b$(hostname)\b/d" /etc/hosts
  echo localhost >/etc/hostname
}

forget_identity() {
  doing "clear the machine ID, host keys and random seed"
  # Or it would save a seed at shutdown.
  systemctl stop systemd-random-seed
  rm -f /etc/ssh/ssh_host_* /var/lib/dbus/machine-id /var/lib/systemd/{random-seed,credential.secret}
  ! mountpoint --quiet /etc/machine-id || umount /etc/machine-id
  # Empty, not missing: that would be a first boot to systemd, which then enables units by their presets.
  : >/etc/machine-id
}

forget_account() {
  doing "remove the builder's account"
  # cloud-init also gives root the key, with a command that names the account.
  [[ ! -e /root/.ssh/authorized_keys ]] || sed -i "/$ACCOUNT/d" /root/.ssh/authorized_keys
  userdel --force --remove "$ACCOUNT"
  rm -f /etc/sudoers.d/90-cloud-init-users /etc/{passwd,shadow,group,gshadow,subuid,subgid}-
}

forget_logs() {
  doing "clear caches and logs"
  apt-get clean
  journalctl --relinquish-var
  rm -rf /var/log/journal/* "${LOG%/*}"
  find /var/log -type f -exec truncate --size=0 {} +
  sync
}

forget_first_boot
forget_identity
forget_account
forget_logs
