import { z } from 'zod';
import * as eks from '../../../../components/clusters/eks-distro/revision';
import { clusterSchema } from '../../../../components/clusters/eks-distro/settings';
import * as microK8s from '../../../../components/clusters/microk8s/revision';
import { microK8sSchema } from '../../../../components/clusters/microk8s/settings';
import { mirrorsSchema } from '../../../../lib/mirrors/settings';
import { edit } from '../../../../lib/schema/edit-cost';
import { readSettings } from '../../../../lib/schema/read';

const passwords = { registries: {}, proxy: '' };
const flags = { extraArgs: { v: 2 } };
const COMMON = {
  defaults: {},
  'typed defaults': { kubelet: { extraArgs: {} }, extraSans: [], mirrors: { registries: {} } },
  'no key that rolls': { protect: true, rollout: { force: true }, mirrors: { apt: 'https://m.example' } },
  'kubelet flags': { kubelet: flags },
  'control plane flags': { apiServer: flags, controllerManager: flags, scheduler: flags },
  'names and issuer': { extraSans: ['b.example', 'a.example'], serviceAccountIssuer: 'https://oidc.example' },
  registries: { mirrors: { registries: { 'docker.io': { url: 'https://m.example' }, 'quay.io': {} } } },
  proxy: { mirrors: { proxy: { url: 'http://p.example' } } },
  noProxy: { mirrors: { proxy: { url: 'http://p.example', noProxy: ['a.example'] } } },
};
const EKS = {
  ...COMMON,
  'sorted issuer': { release: '1-34-15', serviceAccountIssuer: 'https://oidc.example' },
  'free-form values': {
    kubelet: { config: { evictionHard: {}, tlsCipherSuites: [], maxPods: 0, logging: { a: null } } },
  },
  'etcd and kube-proxy': { etcd: flags, kubeProxy: { config: { mode: 'ipvs' } } },
  containerd: { containerd: { version: '2.3.1', runcVersion: '1.4.0', cri: { enable_cdi: false } } },
};
const MICROK8S = { ...COMMON, refresh: { channel: '1.35/stable', refresh: 2 } };

const DISTRIBUTIONS = {
  'eks-distro': {
    schema: clusterSchema,
    required: { release: '1-36-7' },
    cases: EKS,
    revisionOf: (settings, controlPlane) => eks.revisionOf(settings, controlPlane, '', passwords),
  },
  microk8s: {
    schema: microK8sSchema,
    required: { channel: '1.36/stable' },
    cases: MICROK8S,
    revisionOf: (settings, controlPlane) => microK8s.revisionOf(settings, controlPlane, passwords),
  },
};
type Name = keyof typeof DISTRIBUTIONS;

/** The revisions of a control plane and of a worker. */
function revisions(name: Name, more: object): string[] {
  const { schema, required, revisionOf } = DISTRIBUTIONS[name];
  const input = { name: 'test', vip: '192.168.30.100', ...required, ...more };
  const settings = readSettings('test', schema.extend({ mirrors: mirrorsSchema.prefault({}) }), input);
  return [true, false].map((controlPlane) => revisionOf(settings, controlPlane));
}

const allRevisions = (name: Name) =>
  Object.fromEntries(
    Object.entries(DISTRIBUTIONS[name].cases).map(([label, more]) => [label, revisions(name, more).join(' ')]),
  );

test('the revisions are pinned, because a new one drains the nodes of running clusters', () => {
  expect({ 'eks-distro': allRevisions('eks-distro'), microk8s: allRevisions('microk8s') }).toMatchSnapshot();
});

describe('a key that is added to a schema', () => {
  let shape;
  afterEach(() => delete shape.added);

  const limit = z.number().default(1);
  const inside = (schema) => schema.unwrap();
  const { kubelet, containerd, etcd, backup } = clusterSchema.shape;
  const { registries, proxy } = mirrorsSchema.shape;
  const [all, controlPlanes, nothing] = [
    [true, true],
    [true, false],
    [false, false],
  ];

  // `at` puts the new key in its place in the arguments.
  test.each<[string, Name, any, z.ZodType, (added?: number) => object, boolean[]]>([
    ['at the top', 'eks-distro', clusterSchema, edit('roll', limit), (added) => ({ added }), all],
    ['at the top', 'microk8s', microK8sSchema, edit('roll', limit), (added) => ({ added }), all],
    ['without a default', 'microk8s', microK8sSchema, edit('roll', z.number().optional()), (added) => ({ added }), all],
    ['in kubelet', 'eks-distro', inside(kubelet), limit, (added) => ({ kubelet: { added } }), all],
    ['in containerd', 'eks-distro', inside(containerd), limit, (added) => ({ containerd: { added } }), all],
    ['in etcd', 'eks-distro', inside(etcd), limit, (added) => ({ etcd: { added } }), controlPlanes],
    ['in a live section', 'eks-distro', inside(backup), edit('roll', limit), (added) => ({ backup: { added } }), all],
    [
      'as live, in kubelet',
      'eks-distro',
      inside(kubelet),
      edit('live', limit),
      (added) => ({ kubelet: { added } }),
      nothing,
    ],
    [
      'in a new section',
      'eks-distro',
      clusterSchema,
      edit('roll', z.object({ limit }).prefault({})),
      (limit) => ({ added: { limit } }),
      all,
    ],
    ['in mirrors', 'microk8s', mirrorsSchema, edit('roll', limit), (added) => ({ mirrors: { added } }), all],
    [
      'in the proxy',
      'microk8s',
      inside(proxy),
      limit,
      (added) => ({ mirrors: { proxy: { url: 'http://p.example', added } } }),
      all,
    ],
    [
      'in a registry',
      'microk8s',
      inside(registries).valueType,
      limit,
      (added) => ({ mirrors: { registries: { 'quay.io': { added } } } }),
      all,
    ],
  ])('%s (%s) changes no revision at its default, and has its cost once set', (_, name, parent, key, at, rolled) => {
    const before = allRevisions(name);
    shape = parent.shape;
    shape.added = key;

    expect(allRevisions(name)).toEqual(before);
    const unset = revisions(name, at());
    expect(revisions(name, at(2)).map((revision, i) => revision !== unset[i])).toEqual(rolled);
  });
});
