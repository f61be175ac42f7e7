import { isMisspelling, KUBELET_FIELDS } from '../../../../components/clusters/eks-distro/kubelet-fields';
import { checkStack } from '../../../../config';
import { clusterSettings, example, problemsOf } from '../../../support/stack';

const problemsWith = (config: object) => problemsOf(() => clusterSettings({ kubelet: { config } }));

test.each([
  ['maxPod', 'maxPods'],
  ['maxpods', 'maxPods'],
  ['max-pods', 'maxPods'],
  ['maxPdos', 'maxPods'],
  ['serverTlsBootstrap', 'serverTLSBootstrap'],
  ['system_reserved', 'systemReserved'],
  ['imageGCHighTresholdPercent', 'imageGCHighThresholdPercent'],
])('%s is refused as a misspelling of %s', (typed, meant) => {
  expect(problemsWith({ [typed]: 1 })).toEqual([
    `kubelet.config.${typed}: is not a field of KubeletConfiguration; use "${meant}"`,
  ]);
});

test('the check of a stack file reports every misspelling', () => {
  const stack = example();
  stack.cluster.kubelet = { config: { maxPod: 50, failSwapOn: false, kubeReservd: {} } };
  expect(problemsOf(() => checkStack('The stack', stack))).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^cluster.kubelet.config.maxPod: .*"maxPods"/),
      expect.stringMatching(/^cluster.kubelet.config.kubeReservd: .*"kubeReserved"/),
    ]),
  );
});

test('every known field passes, and so do names that a later Kubernetes might add', () => {
  const later = ['podCIDRs', 'failCgroupV2', 'evictionMaximumReclaim', 'somethingNew'];
  expect(problemsWith(Object.fromEntries([...KUBELET_FIELDS, ...later].map((name) => [name, 1])))).toEqual([]);
});

test('no real field would have been refused before it was on the list', () => {
  const confused = KUBELET_FIELDS.filter((typed) =>
    KUBELET_FIELDS.some((field) => field !== typed && isMisspelling(typed, field)),
  );
  expect(confused).toEqual([]);
});
