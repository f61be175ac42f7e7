// Events in the shape that the engine gives them. test/lab/plan.scenario.ts checks the plan on real ones.
import { isDeepStrictEqual } from 'node:util';
import { makePlan } from '../../automation/plan';

export const UNKNOWN = '04da6b54-80e4-46f7-96ec-b56ff0331ba9';
export const secret = (more = {}) => ({
  '4dabf18193072939515e22adb298388d': '1b47061264138c4ac30d75fd1eb44270',
  ciphertext: '[secret]',
  ...more,
});

const STACK = 'urn:pulumi:test::proxmox-eksd::pulumi:pulumi:Stack::proxmox-eksd-test';
export const VM = 'proxmoxve:index/vmLegacy:VmLegacy';
export const component = (kind: string) => `proxmox-eksd:index:${kind}`;
export const step = (kind: string) => `pulumi-nodejs:dynamic/proxmox-eksd:${kind}`;

export function resource(type: string, name: string, inputs = {}, more: any = {}) {
  return { type, urn: `urn:pulumi:test::proxmox-eksd::${type}::${name}`, parent: STACK, inputs, outputs: {}, ...more };
}

/** The settings of a stack. `nodes` overrides a node's, or retires it with `false`. */
const DEFAULTS = {
  ...{ cp: 3, workers: 3, memory: 4, disk: 20, release: 33, region: 'site', maxUnavailable: 1, force: false },
  ...{ brokers: 0, version: '4.1.3', keepData: false, nodes: {}, more: [] },
  ...{ restore: undefined, tenants: { volumes: [], brokers: [] } as any },
};
export type Site = Partial<typeof DEFAULTS>;

const numbered = (pool: string, count: number) =>
  Array.from({ length: count }, (_, i) => `${pool}-${`${i + 1}`.padStart(2, '0')}`);

function* nodeResources(name: string, site, pool: string, cluster: string) {
  const { memory, disk, release, region, rebuild = 0, kubelet = '', drained = '', dataDisks = [], fittings } = site;
  const node = { name, controlPlane: name.startsWith('cp') };
  const disks = [{ slot: 'scsi0', sizeGiB: disk }, ...dataDisks];
  const nodeName = `pve-0${((Number(name.replace(/\D/g, '')) - 1) % 3) + 1}`;
  const builtIn = { role: node.controlPlane ? 'control-plane' : 'worker' };
  const hardware = { name, nodeName, cpu: { cores: 2 }, memory: { dedicated: memory * 1024 }, ...fittings };
  yield resource(step('MemberClaim'), name, { name, builtIn, disks }, { parent: pool, quiet: true });
  yield resource(VM, name, hardware, { parent: pool, rebuild, outputs: hardware });
  yield resource(step('VmDisks'), name, { disks }, { parent: pool });

  const common = { node, incarnation: `mac ${rebuild}`, context: secret() };
  const own = (kind: string, inputs = {}, more = {}) =>
    resource(step(kind), `cluster-${name}`, { ...common, ...inputs }, { parent: cluster, ...more });
  yield own('Member', {}, { rebuild });
  const restartRevision = JSON.stringify([memory, fittings]);
  const revisions = { release: { minor: release, number: 9 }, revision: secret(), restartRevision };
  yield own('Drain', revisions, { hidden: kubelet });
  yield own('VmRestart', { revision: restartRevision });
  yield own('Node', { drained, labels: { 'topology.kubernetes.io/region': region }, taints: [] });
}

function* brokerResources({ brokers: replicas, version, keepData }) {
  const top = resource(component('RabbitMqHa'), 'rabbitmq');
  const [place, child] = [{ namespace: 'mq', name: 'mq', kubeconfig: secret() }, { parent: top.urn }];
  yield top;
  yield resource(component('LocalStorage'), 'storage');
  yield resource(step('Gate'), 'rabbitmq', { ...place, replicas, version, force: false }, child);
  yield resource('kubernetes:apps/v1:StatefulSet', 'rabbitmq', { spec: { template: { version } } }, child);
  for (let i = 0; i < replicas; i++) {
    yield resource(step('Claim'), `rabbitmq-${i}`, { ...place, sizeGiB: 10, keepData }, child);
  }
}

function resourcesOf(given: Site) {
  const site = { ...DEFAULTS, ...given };
  const { nodes, maxUnavailable, force, tenants, restore } = site;
  const order = [...numbered('cp', site.cp), ...numbered('worker', site.workers)].filter((id) => nodes[id] !== false);
  const outputs = { rollout: { order, maxUnavailable, force }, tenants, snapshot: restore };
  const cluster = resource(component('EksDistroCluster'), 'cluster', {}, { outputs });
  const pool = resource(component('VmPool'), 'pool');
  const all = [
    ...(site.cp ? [cluster, pool] : []),
    // The engine's order is not that of the turns.
    ...order
      .toReversed()
      .flatMap((name) => [...nodeResources(name, { ...site, ...nodes[name] }, pool.urn, cluster.urn)]),
    ...(restore
      ? [resource('command:remote:Command', 'cluster-restore-1a2b3c4d-found', {}, { parent: cluster.urn })]
      : []),
    ...(site.brokers ? brokerResources(site) : []),
    ...site.more,
  ];
  return new Map(all.map((one) => [one.urn, one]));
}

function operationsOf(old, next) {
  if (!old || !next) return [old ? 'delete' : 'create'];
  if (old.rebuild !== next.rebuild) return ['delete-replaced', 'replace', 'create-replacement'];
  const isSame = next.quiet || isDeepStrictEqual([old.inputs, old.hidden], [next.inputs, next.hidden]);
  return [isSame ? 'same' : 'update'];
}

/** `gone` names the VMs that a refresh doesn't find. */
export function eventsOf(before: Site, edit: Site, gone: string[] = []): any[] {
  const [olds, news] = [resourcesOf(before), resourcesOf({ ...before, ...edit })];
  const both = (metadata, after = metadata) => [
    { resourcePreEvent: { metadata } },
    { resOutputsEvent: { metadata: after } },
  ];
  const refreshes = gone.flatMap((name) => {
    const { urn } = resource(VM, name);
    const found = { urn, type: VM, old: olds.get(urn), new: null };
    olds.delete(urn);
    return both({ ...found, op: 'refresh', new: found.old }, { ...found, op: 'delete' });
  });
  const steps = [...new Set([...news.keys(), ...olds.keys()])].flatMap((urn) => {
    const [old = null, next = null] = [olds.get(urn), news.get(urn)];
    return operationsOf(old, next).flatMap((op) =>
      both({ op, urn, type: (next ?? old).type, old, new: op === 'delete-replaced' ? null : next, diffs: next?.diffs }),
    );
  });
  return [...refreshes, ...steps];
}

export const planOf = (before: Site, edit: Site, gone?: string[]) =>
  makePlan({ stack: 'test', events: eventsOf(before, edit, gone) });

/** Brokers with a local volume each, on the first workers. */
export function withBrokers(brokers: number): Site {
  const homes = numbered('worker', brokers);
  const volumes = homes.map((node, i) => ({ claim: `mq/data-mq-${i}`, node }));
  return { brokers, tenants: { volumes, brokers: homes.map((node, i) => ({ pod: `mq/mq-${i}`, node })) } };
}

export const said = (severity: string, message: string): any => ({ diagnosticEvent: { severity, message } });
