#!/usr/bin/env bash
# Makes kubebuilder and controller-gen.
set -euo pipefail
library=$1 pins=$2 kubebuilder=$3 controller_tools=$4
# shellcheck source=../../../lab/toolchain/go.sh
source "$library"

# Beside the kubernetes plugin's libraries, which Go has then compiled already.
install -D -m 644 --target-directory source "$pins"/go.{mod,sum}
go -C source get "sigs.k8s.io/kubebuilder/v4@$kubebuilder" "sigs.k8s.io/controller-tools/cmd/controller-gen@$controller_tools"
go_build source sigs.k8s.io/kubebuilder/v4 kubebuilder
go_build source sigs.k8s.io/controller-tools/cmd/controller-gen controller-gen
rm -r source
