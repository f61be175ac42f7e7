#!/usr/bin/env bash
: "${MEMBER:?}"
doing "take $MEMBER out of dqlite"
# If Kubernetes doesn't know the node, this still does its work, but exits 1. The caller looks at the result.
/snap/bin/microk8s remove-node "$MEMBER" --force || (($? == 1))
