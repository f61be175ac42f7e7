import { ciliumValues } from '../../../../components/clusters/eks-distro/cilium';
import { clusterSettings } from '../../../support/stack';

const operatorOn = (...taints: string[][]): any =>
  ciliumValues({ ...clusterSettings(), nodes: taints.map((ofNode) => ({ taints: ofNode })) }).operator;

test.each([
  [[[]], 1],
  [[[], [], []], 2],
  [[[], ['gpu:PreferNoSchedule']], 2],
  [[['node-role.kubernetes.io/control-plane:NoSchedule'], []], 2],
  [[[], ['gpu:NoSchedule'], ['gpu:NoExecute']], 1],
])('on nodes with the taints %j, the operator has %d replicas, as each needs a node', (taints, replicas) => {
  expect(operatorOn(...taints)).toEqual({ replicas, rollOutPods: true });
});

test("if every node is tainted, the operator tolerates the first control plane's taints, but not a cordon", () => {
  const keys = operatorOn(['only:NoSchedule'], ['gpu:NoSchedule']).tolerations.map(({ key }) => key);
  expect(keys).toEqual(expect.arrayContaining(['only', 'node.kubernetes.io/not-ready']));
  for (const key of ['gpu', 'node.kubernetes.io/unschedulable', undefined]) expect(keys).not.toContain(key);
});

test('values for Envoy or Hubble restart the pods that read them', () => {
  const values = { envoy: { log: { defaultLevel: 'debug' } }, hubble: { relay: { enabled: true } } };
  expect(ciliumValues(clusterSettings({ cilium: { values } }))).toMatchObject({
    envoy: { ...values.envoy, rollOutPods: true },
    hubble: { relay: { enabled: true, rollOutPods: true } },
  });
});
