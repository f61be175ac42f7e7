apiVersion: v2
name: notes
description: A chart with one of each thing that makes an upgrade or an uninstall risky
version: 1.0.0
