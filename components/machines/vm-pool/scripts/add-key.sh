#!/usr/bin/env bash
# Lets the stack's new key in. The old one goes in the guest step, which has then logged in with the new.
: "${ACCOUNT:?}" "${KEY:?}"

doing "authorize the new key"
file=$(getent passwd "$ACCOUNT" | cut -d: -f6)/.ssh/authorized_keys
grep -qxF "$KEY" "$file" || printf '\n%s\n' "$KEY" >>"$file"
