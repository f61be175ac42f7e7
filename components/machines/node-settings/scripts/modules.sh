#!/usr/bin/env bash
# $RECORDS/modules has a file for each kernel module that was not loaded until we loaded it.
: "${RECORDS:?}" "${NEEDED_MODULES:?}"
declare -A MODULES

missing_modules() {
  local name
  for name in $(sorted "${!MODULES[@]}"); do [[ -d /sys/module/$name ]] || echo "$name"; done
}

check_modules() {
  doing "find the kernel modules"
  local name config
  ((${#MODULES[@]} > 0)) || return 0
  config=$(modprobe --showconfig | grep '^blacklist ') || true
  for name in $(sorted "${!MODULES[@]}"); do
    modprobe --dry-run "$name" ||
      fail "the kernel has no module $name; correct the name, or add the package that has it to packages"
    ! grep --quiet --line-regexp "blacklist $name" <<<"$config" ||
      fail "a file in modprobe.d blacklists the module $name, so the node would not load it at boot"
  done
}

load_modules() {
  local name
  for name in $(missing_modules); do
    doing "load the kernel module $name"
    write_file "$RECORDS/modules/$name" 644 ''
    modprobe "$name"
  done
}

# The kernel would unload a driver from under its devices, or delete the interfaces that a module provides.
serves_devices() {
  local kind
  [[ -z $(find /sys/module/"$1"/drivers/*/ /dev/null -maxdepth 1 -type l ! -name module) ]] || return 0
  for kind in $(modinfo --field alias "$1" | sed -n 's/^rtnl-link-//p'); do
    [[ -z $(ip -oneline link show type "$kind") ]] || return 0
  done
  return 1
}

is_loaded_at_boot() {
  grep --quiet --no-messages --line-regexp "\s*${1//_/[_-]}\s*" {/etc,/usr/lib}/modules-load.d/*.conf /etc/modules
}

# Fails if the module is in use. Unlike `modprobe --remove`, rmmod leaves the modules that it depends on.
unload() {
  [[ -e /sys/module/$1/initstate ]] || return 0
  if is_among "$1" "${NEEDED_MODULES[@]}" || is_loaded_at_boot "$1"; then return 0; fi
  ! serves_devices "$1" && rmmod "$1"
}

settle_modules() {
  doing "record the kernel modules"
  local record name list spare=()
  list=$(sorted "${!MODULES[@]}")
  write_or_remove /etc/modules-load.d/proxmox-eksd.conf "${list:+$list$'\n'}"
  for record in "$RECORDS"/modules/*; do [[ -v MODULES[${record##*/}] ]] || spare+=("${record##*/}"); done
  # In two passes, since one of them may be in use only by another.
  for name in "${spare[@]}"; do unload "$name" || true; done
  for name in "${spare[@]}"; do
    unload "$name" || note "the kernel module $name is in use, so it stays loaded until the next boot"
    rm "$RECORDS/modules/$name"
  done
}
