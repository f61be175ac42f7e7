#!/usr/bin/env bash
doing "stop MicroK8s for good"
snap stop --disable microk8s
