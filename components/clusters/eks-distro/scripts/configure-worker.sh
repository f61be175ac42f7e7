#!/usr/bin/env bash
# Brings a drained worker to its staged release and settings.
: "${REVISION:?}"
[[ $(<"$STATE/revision") != "$REVISION" ]] || exit 0
echo changing >"$STATE/revision"

activate
doing "run kubeadm upgrade node"
kubeadm upgrade node --skip-phases=preflight
restart_kubelet
echo "$REVISION" >"$STATE/revision"
