#!/usr/bin/env bash
# A keepalived that stops says so, and another takes the VIP within a second.
doing "hand over the VIP"
systemctl disable --now keepalived
