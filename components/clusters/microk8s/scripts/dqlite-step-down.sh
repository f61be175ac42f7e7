#!/usr/bin/env bash
# A voter that stops gives its vote to a spare, and comes back as a spare itself.
doing "hand over dqlite's vote"
snap restart microk8s.daemon-k8s-dqlite
