#!/usr/bin/env bash
# Gives a builder the files, packages and commands of `customize`.
declare -a FILE_PATHS FILE_MODES FILE_BYTES PACKAGES COMMANDS

write_files() {
  local i
  for i in "${!FILE_PATHS[@]}"; do
    doing "write ${FILE_PATHS[i]}"
    base64 --decode <<<"${FILE_BYTES[i]}" | install -D --no-target-directory -m "${FILE_MODES[i]}" /dev/stdin "${FILE_PATHS[i]}"
  done
}

install_packages() {
  ((${#PACKAGES[@]} > 0)) || return 0
  doing "install ${PACKAGES[*]}"
  # With confold, a file of `files` wins over the package's own.
  apt_install -o DPkg::Options::=--force-confold "${PACKAGES[@]}"
}

run_commands() {
  local i file=/run/proxmox-eksd-command
  for i in "${!COMMANDS[@]}"; do
    doing "run commands[$i]"
    write_file "$file" 600 "${COMMANDS[i]}"
    # A daemon that it starts would otherwise hold the connection and the lock.
    (cd / && through_proxy bash -e -o pipefail "$file" 3>&- 4>&- 5>&-) || fail "it ended with status $?"
  done
}

trust_mirror_ca
write_files
mirror_apt_sources
install_packages
run_commands
