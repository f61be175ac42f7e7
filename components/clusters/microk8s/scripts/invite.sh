#!/usr/bin/env bash
# Withdraws a node's earlier token, and with ISSUE reports a new "TOKEN/FINGERPRINT".
# A token is either single-use or expires, never both, and MicroK8s has no command to revoke one.
: "${GUEST:?}" "${ISSUE:?}" "${DATA:?}"
kept=$STATE/invitations/$GUEST
tokens=$DATA/credentials/cluster-tokens.txt

doing "withdraw the join token of $GUEST"
if [[ -s $kept ]] && grep --quiet --line-regexp --file="$kept" "$tokens"; then
  write_file "$tokens" 660 "$(grep --invert-match --line-regexp --file="$kept" "$tokens")"$'\n'
fi
rm -f "$kept"
[[ $ISSUE == true ]] || exit 0

doing "make a join token for $GUEST"
[[ -e $STATE/joined ]] || fail "this node is no member of the cluster"
invitation=$(microk8s add-node --format token-check)
[[ $invitation =~ ^[0-9a-f]{32,}/[0-9a-f]{12,}$ ]] || fail "microk8s add-node printed no token and fingerprint"
write_file "$kept" 600 "${invitation%/*}"
report "$invitation"
