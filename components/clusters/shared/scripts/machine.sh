#!/usr/bin/env bash
# What every distribution's `prepare` begins with. It needs mirrors.sh.

check_system() {
  doing "check the machine"
  command -v apt-get >/dev/null || fail "only Debian and Ubuntu are supported"
  # The digests in there are of settings that include passwords.
  chmod 700 "$STATE"
  # cloud-init writes that file last, and takes a second to say as much. Status 2 is "done, with warnings".
  [[ -e /run/cloud-init/result.json ]] || ! command -v cloud-init >/dev/null ||
    timeout "$(scaled 600)" cloud-init status --wait || (($? == 2))
}

# install_missing PACKAGE[:COMMAND]... A control plane that may hold the VIP also gets keepalived.
install_missing() {
  local entry missing=() wanted=("$@")
  [[ ${HOLDS_VIP:?} == false ]] || wanted+=(keepalived)
  for entry in "${wanted[@]}"; do command -v "${entry#*:}" >/dev/null || missing+=("${entry%:*}"); done
  ((${#missing[@]} > 0)) || return 0
  doing "install ${missing[*]}"
  apt_install "${missing[@]}"
}
