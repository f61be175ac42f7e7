#!/usr/bin/env bash
# $RECORDS/sysctls has a script for each sysctl that we have set. It brings back the value from before our first change.
: "${RECORDS:?}" "${NEEDED_SYSCTLS:?}"
declare -A SYSCTLS

path_of() { echo "/proc/sys/$(tr ./ /. <<<"$1")"; }
record_of() { echo "$RECORDS/sysctls/${1//\//:}"; }

# Setting one of these pairs makes the other read 0, and only setting that other one again undoes it.
counterpart_of() {
  case $1 in
    vm.dirty_bytes | vm.dirty_background_bytes | vm.overcommit_kbytes) echo "${1%_*}_ratio" ;;
    vm.dirty_ratio | vm.dirty_background_ratio) echo "${1%_*}_bytes" ;;
    vm.overcommit_ratio) echo vm.overcommit_kbytes ;;
    *) echo "$1" ;;
  esac
}

# Prints the command that gives a sysctl its present value again.
undo_command() {
  local path
  path=$(path_of "$1")
  [[ $(cat "$path") != 0 ]] || path=$(path_of "$(counterpart_of "$1")")
  printf 'printf "%%s\\n" %q >%q\n' "$(cat "$path")" "$path"
}

check_sysctls() {
  doing "find the sysctls"
  local key path
  for key in $(sorted "${!SYSCTLS[@]}"); do
    path=$(path_of "$key")
    [[ -f $path ]] ||
      fail "the kernel has no sysctl $key; correct the name, or add the module that has it to kernelModules"
    [[ $(stat --format=%A "$path") == -rw* ]] || fail "the sysctl $key is not a setting that can be read and written"
  done
}

# Everything is recorded before anything is set, since one sysctl may change others.
record_sysctls() {
  local key other command commands=
  for key in $(sorted "${!SYSCTLS[@]}"); do
    ! is_among "$key" "${NEEDED_SYSCTLS[@]}" || continue
    command=$(undo_command "$key")
    commands+=$command$'\n'
    [[ ! -e $(record_of "$key") ]] || continue
    other=$(record_of "$(counterpart_of "$key")")
    [[ ! -e $other ]] || command=$(<"$other")
    write_file "$(record_of "$key")" 600 "$command"$'\n'
  done
  write_file "${ROLLBACK:?}" 600 "rm $ROLLBACK"$'\n'"$commands"
}

set_sysctls() {
  local key
  for key in $(sorted "${!SYSCTLS[@]}"); do
    doing "set the sysctl $key"
    printf '%s\n' "${SYSCTLS[$key]}" >"$(path_of "$key")" || fail "the kernel refuses that value for $key"
  done
}

restore_sysctl() {
  local key=$1 record=$2
  [[ -e $(path_of "$key") ]] || return 0
  bash "$record" || note "the kernel won't take $key back to its former value, so it keeps this one until the next boot"
  # Another file may have come to set it since. This applies those files to that one sysctl, as a boot would.
  /usr/lib/systemd/systemd-sysctl --prefix="$key" --prefix="$(counterpart_of "$key")" || true
}

settle_sysctls() {
  doing "record the sysctls"
  local key record lines=
  for key in $(sorted "${!SYSCTLS[@]}"); do lines+="$key = ${SYSCTLS[$key]}"$'\n'; done
  # The last file by name wins, and images have their own up to 99-sysctl.conf.
  write_or_remove /etc/sysctl.d/zz-proxmox-eksd.conf "$lines"
  for record in "$RECORDS"/sysctls/*; do
    key=$(tr : / <<<"${record##*/}")
    [[ ! -v SYSCTLS[$key] ]] || continue
    restore_sysctl "$key" "$record"
    rm "$record"
  done
}
