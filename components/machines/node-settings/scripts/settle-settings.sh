#!/usr/bin/env bash
# Ends a trial. It makes the wanted settings outlast a boot, and undoes whatever we added that is not among them.
: "${RECORDS:?}" "${ROLLBACK:?}" "${KEEP:?}"

doing "end the trial of the settings"
if [[ $KEEP == true ]]; then
  stop_rollback_timer
  rm "$ROLLBACK" || fail "the node has taken the new sysctls back, as Pulumi took too long to log in again"
  write_wanted "$RECORDS/wanted"
else
  roll_back_sysctls
fi

read_wanted < <(cat /dev/null "$RECORDS"/wanted/*)
settle_sysctls
settle_modules
settle_packages
