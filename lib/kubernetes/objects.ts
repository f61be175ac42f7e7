import type * as k8s from '@pulumi/kubernetes';

type Toleration = k8s.types.input.core.v1.Toleration;

export const EVERY_TAINT: Toleration = { operator: 'Exists' };

export const CONTROL_PLANES: Toleration = {
  key: 'node-role.kubernetes.io/control-plane',
  operator: 'Exists',
  effect: 'NoSchedule',
};
