#!/usr/bin/env bash
# Adds what the node lacks. It removes nothing, and settle-settings.sh decides whether the additions stay.
: "${RECORDS:?}" "${ROLLBACK:?}" "${ROLLBACK_UNIT:?}" "${TRIAL_SECONDS:?}"

kubelet_is_healthy() { curl --fail --silent --show-error --max-time 2 http://127.0.0.1:10248/healthz; }

doing "read the settings"
# A run that was killed may have left its trial open.
roll_back_sysctls
rm -rf "$RECORDS/trial"
cp --recursive "$RECORDS/wanted" "$RECORDS/trial"
write_wanted "$RECORDS/trial"
read_wanted < <(cat /dev/null "$RECORDS"/trial/*)
rm -r "$RECORDS/trial"
was_healthy=true
kubelet_is_healthy &>/dev/null || was_healthy=false

# Each name is checked as early as it can be. But a package may bring a module, and a module its sysctls.
[[ $(missing_modules) ]] || check_sysctls
check_packages
install_packages
check_modules
load_modules
check_sysctls

doing "arrange for the sysctls to be taken back if they cut the node off"
record_sysctls
systemd-run --quiet --collect --unit="$ROLLBACK_UNIT" --on-active="$TRIAL_SECONDS" --timer-property=AccuracySec=1s \
  bash "$ROLLBACK"
set_sysctls

doing "check the kubelet"
[[ $was_healthy == false ]] || wait_for 30 "the kubelet to be healthy with the new settings" kubelet_is_healthy
