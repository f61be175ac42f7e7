import { longestChain } from '../../bench/chain';
import * as eksd from '../../components';
import { ownershipTagText } from '../../lib/proxmox/ownership';
import { startTestProxmox } from '../lab/proxmox/fixture';
import { ancestors, declare } from '../support/program';
import { clusterArgs, example, problemsOf } from '../support/stack';

let lab;
beforeEach(async () => {
  lab = await startTestProxmox();
  await lab.control.allowImport('local');
});
afterEach(() => lab.close());

function program(change: (config: any) => unknown = () => {}) {
  const config = example();
  change(config);
  const { network } = config;
  const proxmox = new eksd.ProxmoxConnection('proxmox', {
    ...config.proxmox,
    endpoint: lab.endpoint,
    insecure: true,
    apiToken: lab.token,
  });
  const template = new eksd.ProxmoxTemplate('template', { ...config.template, proxmox });
  const ssh = new eksd.SshAccess('ssh');
  const nodes = Object.keys(config.pools).flatMap(
    (name) => new eksd.VmPool(name, { ...config.pools[name], network, template, ssh }).nodes,
  );
  return new eksd.EksDistroCluster('cluster', { ...config.cluster, nodes, nodeSubnet: network.subnet });
}

let created: ReturnType<typeof declare>;
/** What the example declares on an empty Proxmox. The tests that only read it share one run. */
const atCreation = () => (created ??= declare(program));

/** Puts members into Proxmox and into state, as an earlier run would have. */
async function existing(...members: [name: string, vmid: number, node: string][]) {
  const saved = {};
  for (const [name, vmid, node] of members) {
    const description = ownershipTagText({ claim: name, generation: '0.0' });
    await lab.control.createVm({ vmid, node, config: { name, description, ipconfig0: 'ip=dhcp' } });
    saved[name] = { outputs: { description } };
    saved[`claim of ${name}`] = { outputs: { stepId: name, vmId: vmid } };
  }
  return saved;
}

const ALL: [string, number, string][] = [1, 2, 3].flatMap((i): any => [
  [`cp-0${i}`, 400 + i, `pve-0${i}`],
  [`worker-0${i}`, 410 + i, `pve-0${i}`],
]);

test('the URNs are pinned: a change here deletes a resource unless it ships with an alias', async () => {
  const declared = await declare(() => program(({ pools }) => (pools.cp.count = pools.worker.count = 1)).provider);
  expect([...declared.values()].map(({ urn }) => urn.split('::').slice(2).join('::')).sort()).toMatchSnapshot();
});

test('at creation only the clones onto one storage, and the control planes, wait for each other', async () => {
  const declared = await atCreation();
  const before = (label: string, pattern: RegExp) =>
    [...ancestors(declared, label)].filter((other) => pattern.test(other)).sort();
  expect(before('VmLegacy cp-02', /^VmLegacy/)).toEqual(['VmLegacy template-pve-02']);
  expect(before('VmLegacy worker-02', /^VmLegacy|^Command/)).toEqual(['VmLegacy cp-02', 'VmLegacy template-pve-02']);
  expect(before('Command cluster-worker-03-join', /-(init|join)$/)).toEqual(['Command cluster-init']);
  expect(before('Command cluster-cp-03-join', /-join$/)).toEqual([
    'Command cluster-cp-01-join',
    'Command cluster-cp-02-join',
  ]);
});

test('whatever disrupts an existing node waits until the node before it is back', async () => {
  const declared = await declare(program, await existing(...ALL));
  const order = ['cp-01', 'cp-02', 'cp-03', 'worker-01', 'worker-02', 'worker-03'];
  for (const [i, id] of order.slice(1).entries()) {
    for (const step of [
      `VmLegacy ${id}`,
      `Drain cluster-${id}`,
      `Command cluster-${id}-configure`,
      `VmRestart cluster-${id}`,
    ]) {
      expect(ancestors(declared, step)).toContain(`Node cluster-${order[i]}`);
    }
    expect(ancestors(declared, `Member cluster-${id}`)).toContain(`VmLegacy ${id}`);
  }
});

test('a rebuild waits for the new clones onto its storage, and they for no turn', async () => {
  const grow = ({ pools }) => Object.assign(pools.worker, { count: 4, members: { 1: { rebuild: 1 } } });
  const declared = await declare(() => program(grow), await existing(...ALL));
  expect(declared.get('VmLegacy worker-01').dependencies).toContain('VmLegacy worker-04');
  expect([...ancestors(declared, 'VmLegacy worker-04')].filter((label) => label.startsWith('Node '))).toEqual([]);
});

test('new workers wait for no turn, unless a node that exists comes after them', async () => {
  const saved = await existing(...ALL.filter(([name]) => name !== 'worker-02'));
  const declared = await declare(() => program(({ pools }) => (pools.worker.count = 5)), saved);
  const turnsBefore = (id: string) =>
    [...ancestors(declared, `Node cluster-${id}`)].filter((label) => label.startsWith('Node cluster-worker')).sort();
  expect(turnsBefore('worker-03')).toEqual(['Node cluster-worker-01', 'Node cluster-worker-02']);
  expect(['worker-04', 'worker-05'].flatMap(turnsBefore)).toEqual([]);
});

test('the longest chain of steps at creation does not grow with the workers', async () => {
  const chainWith = async (count: number) => {
    const declared = await declare(() => program(({ pools }) => (pools.worker.count = count)));
    return longestChain(
      [...declared.values()].map(({ urn, request }) => ({
        urn,
        type: request.type,
        dependencies: request.dependenciesList,
      })),
    );
  };
  const few = await chainWith(1);
  expect(few).toBeGreaterThan(10);
  expect(await chainWith(9)).toBe(few);
});

test('the first control plane leads an upgrade, and the last updates the add-ons', async () => {
  const declared = await atCreation();
  const parts = [1, 2, 3].map((i) =>
    JSON.stringify(declared.get(`Command cluster-cp-0${i}-configure`).inputs.stdin).match(/(FIRST|LAST)(?=='true')/g),
  );
  expect(parts).toEqual([['FIRST'], null, ['LAST']]);
});

test('with maxUnavailable, workers roll in that many lanes, after the last control plane', async () => {
  const inLanes = ({ cluster }) => (cluster.rollout = { maxUnavailable: 2 });
  const declared = await declare(() => program(inLanes), await existing(...ALL));
  const turnOf = (id: string) =>
    declared.get(`Drain cluster-${id}`).dependencies.filter((label) => label.startsWith('Node '));
  expect(['cp-03', 'worker-01', 'worker-02', 'worker-03'].flatMap(turnOf)).toEqual(
    ['cp-02', 'cp-03', 'cp-03', 'worker-01'].map((id) => `Node cluster-${id}`),
  );
});

test('a member of a grown pool goes to the added host, and the others stay', async () => {
  const saved = await existing(
    ['worker-01', 411, 'pve-01'],
    ['worker-02', 412, 'pve-02'],
    ['worker-03', 413, 'pve-01'],
  );
  const declared = await declare(() => program(({ pools }) => (pools.worker.count = 4)), saved);
  const placed = [1, 2, 3, 4]
    .map((i) => declared.get(`VmLegacy worker-0${i}`).inputs)
    .map(({ nodeName, clone }) => `${nodeName} ${clone.vmId}`);
  expect(placed).toEqual(['pve-01 9000', 'pve-02 9001', 'pve-01 9000', 'pve-03 9002']);
});

test("a VM is declared so that the provider can't adopt, power-cycle, detach or move anything", async () => {
  const { inputs, request } = (await atCreation()).get('VmLegacy worker-01');
  expect(inputs).toMatchObject({
    clone: { retries: 1, full: true },
    rebootAfterUpdate: false,
    agent: { enabled: false },
  });
  expect(request.deletebeforereplace).toBe(true);
  expect(request.ignorechangesList).toEqual(expect.arrayContaining(['clone', 'disks', 'nodeName']));
});

test('a transform can change the VM, and what needs a restart then gets one; the mark stays', async () => {
  const vm = (args, _options, name) =>
    Object.assign(args, { description: `About ${name}`, memory: { dedicated: 9000 } });
  const plain = await atCreation();
  const changed = await declare(() => program(({ pools }) => (pools.worker.transform = { vm })));
  expect(changed.get('VmLegacy worker-01').inputs.description).toMatch(
    /^About worker-01\n\n.*proxmox-eksd claim=worker-01 /,
  );
  const revision = (declared, id) => declared.get(`Drain cluster-${id}`).inputs.restartRevision;
  expect(revision(changed, 'worker-01')).not.toBe(revision(plain, 'worker-01'));
  expect(revision(changed, 'cp-01')).toBe(revision(plain, 'cp-01'));
});

test('keys and tokens are only in secret inputs, and no Command has a delete script or logs', async () => {
  const declared = await declare(() => program().provider);
  for (const { label, inputs, secretInputs } of declared.values()) {
    const open = Object.entries(inputs).filter(([key]) => !secretInputs.includes(key));
    expect(`${label} ${JSON.stringify(open)}`).not.toMatch(new RegExp(`key of |client-key-data|${lab.token}`));
    if (label.startsWith('Command')) expect([inputs.delete, inputs.logging]).toEqual([undefined, 'none']);
  }
  expect(declared.get('kubernetes cluster').inputs.clusterIdentifier).toMatch(/^\w{16}$/);
  expect(ancestors(declared, 'kubernetes cluster')).toContain('Ready cluster');
});

test('the protected resource depends on all the others, so that even a destroy without a preview deletes none', async () => {
  const declared = await declare(() => program(({ cluster }) => (cluster.protect = true)));
  const kept = ancestors(declared, 'Ready cluster');
  const loose = [...declared.values()].filter(
    ({ label, request }) => request.custom && !kept.has(label) && !request.type.startsWith('pulumi:providers'),
  );
  expect(loose.map(({ label, request }) => [label, request.protect])).toEqual([['Ready cluster', true]]);
});

test('plain machines get a first contact and a reset, and a routed cluster no kubernetes provider', async () => {
  const labels = [...(await declare(() => new eksd.EksDistroCluster('own', clusterArgs({ cni: 'routed' })))).keys()];
  expect(labels).toEqual(
    expect.arrayContaining(['Command own-worker-contact', 'Reset own-worker', 'Command own-init']),
  );
  expect(labels.filter((label) => /^(kubernetes|Vm)/.test(label))).toEqual([]);
});

test('a pool checks its own arguments', async () => {
  await declare(() => {
    const proxmox = new eksd.ProxmoxConnection('proxmox', {
      ...example().proxmox,
      endpoint: lab.endpoint,
      insecure: true,
      apiToken: lab.token,
    });
    const template = new eksd.ProxmoxTemplate('template', { proxmox });
    const network = { subnet: '10.0.8.0/29', gateway: '10.0.8.1' };
    const args = {
      template,
      network,
      ssh: new eksd.SshAccess('ssh'),
      count: 12,
      firstAddress: '10.0.8.1',
      firstVmId: 401,
      memory: '1',
    };
    expect(problemsOf(() => new eksd.VmPool('workers', args))).toEqual([
      expect.stringMatching(/^memory: /),
      expect.stringMatching(/^firstAddress: member 7 would get 10.0.8.7/),
      expect.stringMatching(/^firstAddress: member 1 .* the gateway has/),
    ]);
  });
});
