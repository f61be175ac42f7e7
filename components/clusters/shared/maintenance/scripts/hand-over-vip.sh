#!/usr/bin/env bash
# Moves the API's clients to another control plane, before this one is shut down.
doing "hand over the VIP"
# Once the VIP has gone, nothing can close the connections to it. kube-proxy would then wait half a minute on a dead
# watch, and send traffic to the pods that the next drain evicts.
pkill --signal KILL --exact kube-apiserver || true
# A keepalived that stops gives the VIP to another within a second, and doesn't take it back when it starts again.
systemctl try-restart keepalived
