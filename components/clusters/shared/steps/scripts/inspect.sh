#!/usr/bin/env bash
doing "read the machine ID and the clock"
report "$(</etc/machine-id) $(date +%s)"
