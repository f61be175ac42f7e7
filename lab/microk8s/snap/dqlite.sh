#!/bin/sh
snap=/snap/microk8s/current
LD_LIBRARY_PATH=$snap/lib exec "$snap/libexec/${0##*/}" "$@"
