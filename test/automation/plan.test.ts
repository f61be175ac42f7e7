import { parsers } from 'prettier/plugins/markdown';
import { exitCodeOf, makePlan, type Plan, renderMarkdown, renderText } from '../../automation/plan';
import { component, eventsOf, planOf, resource, said, secret, step, UNKNOWN, withBrokers } from './plan-events';

const section = (plan: Plan, title: string) =>
  renderText(plan)
    .split('\n\n')
    .find((block) => block.startsWith(title))
    ?.split('\n')
    .slice(1)
    .map((line) => line.trim());
const order = (plan: Plan) => section(plan, 'Nodes');
const quorum = (plan: Plan, service: string) => section(plan, 'Quorum')?.find((line) => line.startsWith(service));

test('a mixed edit reads at a glance', () => {
  const plan = planOf({ ...withBrokers(3), workers: 4 }, { workers: 5, memory: 6, nodes: { 'worker-04': false } });
  expect(renderText(plan)).toMatchInlineSnapshot(`
   "Plan for test: 1 node added, 6 restarted, 1 destroyed; DATA IS DELETED

   Nodes, in order
     1. Add worker-05, while the next steps run
     2. Drain and restart cp-01, cp-02, cp-03 (memory 4 → 6 GiB), one at a time
     3. Drain and restart worker-01, worker-02, worker-03 (memory 4 → 6 GiB), one at a time
     4. Drain and destroy worker-04

   Quorum
     etcd keeps it: 2 of 3 members stay up
     RabbitMQ mq/mq keeps it: brokers restart one at a time, so 2 of 3 stay up

   Data that goes
     worker-04: root disk (20 GiB)

   Hosts
     pve-01: cores 6 → 4 (-2), disk 60 → 40 GiB (-20)
     pve-02: cores 4 → 6 (+2), memory 8 → 18 GiB (+10), disk 40 → 60 GiB (+20)
     pve-03: memory 8 → 12 GiB (+4)

   Pulumi resources: 7 to create, 18 to update, 7 to delete
   "
  `);
  expect(JSON.parse(JSON.stringify(plan))).toEqual(plan);
});

test.each([
  [0, {}],
  [2, { workers: 4 }],
  [2, { disk: 30 }],
  [3, { workers: 2 }],
  [3, { nodes: { 'cp-02': { rebuild: 1 } } }],
])('exits with %i for %j', (code, edit) => expect(exitCodeOf(planOf({}, edit))).toBe(code));

test.each([
  [
    {},
    { hostpcis: [{ mapping: 'gpu', mdev: 'nvidia-63' }, { mapping: 'nic' }] },
    'PCI devices none → gpu/nvidia-63 + nic',
  ],
  [{ networkDevices: [{}] }, { networkDevices: [{}, {}] }, 'interfaces 1 → 2'],
  [
    { initialization: { dns: { servers: ['10.0.0.1'] } } },
    { initialization: { dns: { servers: ['10.0.0.1', '10.0.0.2'], domain: 'example.net' } } },
    'DNS 10.0.0.1 → 10.0.0.1 + 10.0.0.2, search domain none → example.net',
  ],
])('a restart from %j to %j has its reason', (before, after, reason) => {
  const fitted = (fittings: object) => ({ nodes: { 'worker-01': { fittings } } });
  expect(order(planOf(fitted(before), fitted(after)))).toEqual([`1. Drain and restart worker-01 (${reason})`]);
});

describe('order', () => {
  test('control planes go first and alone, then the workers in their lanes', () => {
    expect(order(planOf({ workers: 5, maxUnavailable: 2 }, { release: 34, memory: 6 }))).toEqual([
      '1. Drain, upgrade and restart cp-01, cp-02, cp-03 (release 1-33-9 → 1-34-9, memory 4 → 6 GiB), one at a time',
      '2. Drain, upgrade and restart worker-01 to worker-05 (release 1-33-9 → 1-34-9, memory 4 → 6 GiB), 2 at a time',
    ]);
  });

  test.each([
    ['worker-03', 'one at a time'],
    ['worker-02', 'side by side'],
  ])('in two lanes, worker-01 and %s go %s', (other, pace) => {
    const plan = planOf({ maxUnavailable: 2 }, { nodes: { 'worker-01': { kubelet: 'new' }, [other]: { rebuild: 1 } } });
    expect(order(plan)).toEqual([
      `1. 2 nodes, ${pace}:`,
      'Drain and reconfigure worker-01',
      `Drain and rebuild ${other}`,
    ]);
  });

  test('removals have no order, and a control plane among them goes alone', () => {
    expect(order(planOf({ maxUnavailable: 2 }, { cp: 1, workers: 1 }))).toEqual([
      '1. Drain and destroy cp-02, cp-03, worker-02, worker-03, workers 2 at a time and each control plane alone, in any order',
    ]);
  });

  test('a node that a failed run left drained is resumed', () => {
    const plan = planOf({}, { nodes: { 'cp-02': { drained: 'by the failed run' } } });
    expect(order(plan)).toEqual(['1. Resume cp-02 (drained by an earlier run)']);
  });

  test('a larger disk and new labels drain nothing', () => {
    const plan = planOf({ cp: 1, workers: 4 }, { disk: 30, region: 'other' });
    expect(plan).toMatchObject({ stages: [], quorum: [], outcome: 'change' });
    expect(plan.other).toEqual(
      ['disk 20 → 30 GiB', 'new labels'].map((text) => `cp-01, worker-01 to worker-04: ${text}`),
    );
  });

  test('a cluster that goes is not drained', () => {
    const plan = planOf({ cp: 1, workers: 1 }, { cp: 0, workers: 0 });
    expect(order(plan)).toEqual(['1. Destroy cp-01, worker-01, side by side']);
    expect(plan.dataLoss).toContain('Cluster cluster: all of etcd, and every node-local volume');
  });
});

describe('quorum', () => {
  test.each([
    [{}, { memory: 6 }, [], 'keeps it: 2 of 3 members stay up'],
    [{ cp: 1 }, { memory: 6 }, [], 'LOSES it: no other member stands in for cp-01'],
    [{ cp: 1 }, { cp: 3, memory: 6 }, [], 'LOSES it'],
    [{ cp: 1 }, { cp: 3 }, [], 'keeps it: members go 1 → 3'],
    [{}, { cp: 1 }, [], 'keeps it: members go 3 → 1, one at a time; the last has no spare'],
    [{ cp: 1 }, { workers: 2 }, [], 'keeps it: no member is touched'],
    [{}, {}, ['cp-01'], 'keeps it: 2 of 3'],
    [{}, {}, ['cp-01', 'cp-02'], 'LOSES it: 2 of 3 members are gone'],
    [{}, { restore: 'monday.db' }, [], 'LOSES it: every control plane stops'],
  ])('etcd of %j, edited to %j with %j gone, %s', (before, edit, gone, verdict) => {
    expect(quorum(planOf(before, edit, gone), 'etcd')).toContain(`etcd ${verdict}`);
  });

  const retire = (...names: string[]) => ({ nodes: Object.fromEntries(names.map((name) => [name, false])) });
  test.each([
    [3, { version: '4.2.5' }, 'keeps it: brokers restart one at a time, so 2 of 3 stay up'],
    [3, { release: 34 }, 'keeps it: brokers restart one at a time'],
    [3, { release: 34, force: true }, 'MAY LOSE it: cluster.rollout.force'],
    [3, retire('worker-02'), "keeps it: 2 of 3 brokers stay up; mq/mq-1 can't start until you add a worker"],
    [3, retire('worker-01', 'worker-02'), 'MAY LOSE it: mq/mq-0, mq/mq-1 lose their nodes'],
    [3, { ...retire('worker-01', 'worker-02'), force: true }, 'LOSES it: 2 of 3 brokers lose their volumes'],
    [1, { version: '4.2.5' }, 'LOSES it: its only broker is down while it restarts'],
    [1, { memory: 6 }, 'LOSES it: its only broker is down when worker-01 is drained'],
    [1, retire('worker-02'), 'keeps it: no broker is touched'],
    [1, retire('worker-01'), 'LOSES it: its only broker is left without a node'],
    [1, { ...retire('worker-02'), tenants: UNKNOWN }, 'MAY LOSE it: its only broker is down if'],
  ])('RabbitMQ with %i, edited to %j, %s', (brokers, edit, verdict) => {
    expect(quorum(planOf(withBrokers(brokers), edit), 'RabbitMQ')).toContain(`RabbitMQ mq/mq ${verdict}`);
  });

  test.each([
    [1, ['worker-01'], 'lost'],
    [3, ['worker-01'], 'kept'],
    [3, ['worker-01', 'worker-03'], 'lost'],
  ])("with %i brokers and the VMs %j gone, RabbitMQ's is %s", (brokers, gone, verdict) => {
    expect(planOf(withBrokers(brokers), {}, gone).quorum[1].verdict).toBe(verdict);
  });

  test("another stack's brokers count too", () => {
    const plan = planOf({ ...withBrokers(1), brokers: 0 }, { memory: 6 });
    expect(renderText(plan)).toContain('Plan for test: 6 nodes restarted; RabbitMQ mq/mq GOES DOWN\n');
  });
});

describe('data', () => {
  const rebuild = { nodes: { 'worker-01': { rebuild: 1 } } };

  test("a rebuild takes the disks, the local volumes and a lone broker's messages", () => {
    const dataDisks = [{ slot: 'scsi1', sizeGiB: 500, mount: '/data' }];
    expect(planOf({ ...withBrokers(1), nodes: { 'worker-01': { dataDisks } } }, rebuild).dataLoss).toEqual([
      'worker-01: root disk (20 GiB), data disk /data (500 GiB)',
      "RabbitMQ mq/mq: every queue and message, as its only broker's volume is on worker-01",
      'worker-01: the node-local volume mq/data-mq-0',
    ]);
  });

  test("without the cluster's answer, it says what may go", () => {
    expect(planOf({ brokers: 1, tenants: undefined }, rebuild).dataLoss.slice(1)).toEqual([
      'RabbitMQ mq/mq: every queue and message, if its only broker is on one of these nodes',
      "worker-01: any node-local volumes; the cluster couldn't be asked",
    ]);
  });

  test('a VM that is gone already loses nothing more', () => {
    const plan = planOf(withBrokers(1), {}, ['worker-01']);
    expect(plan).toMatchObject({ outcome: 'change', dataLoss: [], drift: ['VM worker-01 is gone'] });
    expect(order(plan)).toEqual(['1. Rebuild worker-01 (its VM is gone from Proxmox)']);
  });

  test("the brokers' claims go with their section, unless keepData was applied", () => {
    expect(planOf({ brokers: 3 }, { brokers: 0 }).dataLoss).toEqual([
      "RabbitMQ mq/mq: every queue and message, with the brokers' claims (3 × 10 GiB)",
    ]);
    expect(planOf({ brokers: 3, keepData: true }, { brokers: 0 }).dataLoss).toEqual([]);
  });

  test('a restore discards what is newer, once', () => {
    const restore = { restore: 'monday.db' };
    expect(planOf({}, restore).dataLoss).toEqual(['etcd: all that was written after the snapshot monday.db']);
    expect(planOf(restore, { workers: 4 }).dataLoss).toEqual([]);
  });

  test('a new region cuts off Proxmox CSI volumes, if there are any', () => {
    const lost = ["Proxmox CSI volumes: tied to the region site, they can't be attached in other"];
    const tenants = { brokers: [], volumes: [{ claim: 'a/b', driver: 'csi.proxmox.sinextra.dev' }] };
    const driver = (region: string) => ({
      more: [resource(component('ProxmoxCsiStorage'), 's', {}, { outputs: { region } })],
    });
    expect(planOf({ tenants }, { region: 'other' }).dataLoss).toEqual(lost);
    expect(planOf({ cp: 0, workers: 0, ...driver('site') }, driver('other')).dataLoss).toEqual(lost);
    expect(planOf(driver('site'), { region: 'other', ...driver('other') }).dataLoss).toEqual([]);
  });

  test('namespaces, CRDs and custom resources count, unless they are retained', () => {
    const object = (type: string, name: string, more = {}) =>
      resource(`kubernetes:${type}`, name, { metadata: { name } }, more);
    const more = [
      object('core/v1:Namespace', 'shop'),
      object('apiextensions.k8s.io/v1:CustomResourceDefinition', 'books.example.net'),
      object('apiextensions.k8s.io/v1:CustomResourceDefinition', 'kept.example.net', { retainOnDelete: true }),
      object('example.net/v1:Book', 'sample'),
      object('rbac.authorization.k8s.io/v1:Role', 'reader'),
      object('helm.sh/v3:Release', 'chart'),
    ];
    expect(planOf({ more }, { more: [] }).dataLoss.map((line) => line.split(':')[0])).toEqual([
      'Namespace shop',
      'CustomResourceDefinition books.example.net',
      'Book sample',
    ]);
  });
});

test('other changes take a line for each component', () => {
  const rancher = resource(component('RancherImport'), 'rancher');
  const listing = (name: string) => resource(step('RancherCluster'), 'rancher', { name }, { parent: rancher.urn });
  const operator = resource(component('KubernetesOperator'), 'books');
  const plan = planOf(
    { brokers: 3, more: [rancher, listing('a')] },
    { version: '4.2.5', more: [rancher, listing('b'), operator] },
  );
  expect(plan.other).toEqual([
    'KubernetesOperator books: added',
    'RabbitMqHa rabbitmq: version 4.1.3 → 4.2.5; update Gate, StatefulSet',
    'RancherImport rancher: update RancherCluster',
  ]);
});

test('drift is what a refresh found and the run puts back, not what changes by itself or by the edit', () => {
  const object = (inputs, outputs) => resource('kubernetes:apps/v1:Deployment', 'web', inputs, { outputs });
  const saved = object({ replicas: 2, image: 'a' }, { replicas: 2, image: 'a', status: 'old' });
  const found = object({ replicas: 1, image: 'a' }, { replicas: 1, image: 'a', status: 'new' });
  const metadata = { op: 'refresh', urn: saved.urn, type: saved.type, old: saved, new: found };
  const events = [
    ...[{ resourcePreEvent: { metadata } }, { resOutputsEvent: { metadata } }],
    ...eventsOf({ more: [found] }, { more: [object({ replicas: 2, image: 'b' }, {})] }),
  ];
  expect(makePlan({ stack: 'test', events }).drift).toEqual(['Deployment web: replicas: 2 → 1']);
});

describe('a failed preview', () => {
  test("gives the engine's refusals and warnings, and no summary of the half that it saw", () => {
    const events = [
      ...eventsOf({}, { memory: 6 }),
      said('debug', 'noise'),
      said('info#err', 'Skipped the live check\n'),
      said(
        'error',
        "<{%reset%}>\u001b[31mpulumi-nodejs:dynamic/proxmox-eksd:MemberClaim resource 'w' has a problem: w: disk scsi0 can't shrink\n    at check (claim.ts:1)\n",
      ),
      said('error', 'preview failed\n'),
    ];
    const plan = makePlan({ stack: 'test', events, failure: 'all the output' });
    expect(exitCodeOf(plan)).toBe(1);
    expect(renderText(plan)).toBe(
      "Plan for test: the preview failed\n\n  w: disk scsi0 can't shrink\n\nWarnings\n  Skipped the live check\n",
    );
  });

  test("gives the failure's own text when the engine never ran, without the backend's password", () => {
    const { errors } = makePlan({
      stack: 'test',
      events: [],
      failure: "can't open postgres://ops:p@ss@db.example.net/x",
    });
    expect(errors).toEqual(["can't open postgres://[secret]@db.example.net/x"]);
  });
});

describe('Markdown', () => {
  const flatten = (node) => [node, ...(node.children ?? []).flatMap(flatten)];
  const nodesOf = async (plan: Plan) => flatten(await parsers.markdown.parse(renderMarkdown(plan), {} as any));

  test('masks secrets, even if the events hold them', () => {
    const holder = (plaintext: string, more = {}) =>
      resource('x:y:Z', 'z', { token: secret({ plaintext }), list: [{ key: secret({ plaintext }) }], ...more });
    const plan = planOf({ more: [holder('planted 1')] }, { more: [holder('planted 2', { id: UNKNOWN })] });
    expect(renderMarkdown(plan)).toContain(
      'token: [secret] → [secret]\n    list[0].key: [secret] → [secret]\n    id: none → [unknown]',
    );
    expect(JSON.stringify([plan, planOf({}, { more: [holder('planted')] })])).not.toContain('planted');
  });

  test.each([
    '`a` | b',
    '<img src=x></details>',
    '@ops #12 :tada:',
    '```\n# title',
    '[a](https://example.net) www.example.net',
    '1. *a* ~~b~~ $c$ &amp; \\',
  ])('keeps %j as text', async (text) => {
    const events = [...eventsOf({}, { more: [resource('x:y:Z', text, { [text]: text })] }), said('warning', text)];
    for (const failure of [undefined, text]) {
      const nodes = await nodesOf(makePlan({ stack: text, events, failure }));
      const of = (type: string) => nodes.filter((node) => node.type === type);
      const types = new Set(nodes.map(({ type }) => type));
      expect([...types].sort().join()).toBe('code,heading,html,list,listItem,paragraph,root,strong,text');
      expect([of('heading').length, of('html').length, of('code').length]).toEqual([1, 2, failure ? 2 : 1]);
      const prose = of('text')
        .map(({ value }) => value)
        .join('');
      expect(prose).not.toMatch(/[@#:]\w/);
      expect(prose.replaceAll('\u200b', '')).toContain(`Warnings${text.replace('\n', ' ')}`);
    }
  });

  test('with 500 workers, the diff is cut and the summary is whole', () => {
    const text = renderMarkdown(planOf({ workers: 500, maxUnavailable: 10 }, { memory: 6 }));
    expect(text.length).toBeLessThan(65_000);
    expect(text).toContain('2. Drain and restart worker-01 to worker-500 (memory 4 → 6 GiB), 10 at a time\n');
    expect(text).toMatch(/pve-03: memory 668 → 1002 GiB[^]*<details>[^]*the rest doesn't fit\n```\n\n<\/details>\n$/);
  });

  test('a summary that is too long by itself keeps every section, and says how much is left out', () => {
    const lines = Array.from({ length: 2000 }, (_, i) => `${i} ${'`'.repeat(i)}`);
    const text = renderMarkdown({ ...planOf({}, { workers: 2 }), errors: lines, dataLoss: lines, warnings: lines });
    expect(text.length).toBeLessThan(65_000);
    expect(text).toMatch(/Drain and destroy worker-03[^]*Data that goes[^]*and \d+ more[^]*Hosts[^]*Warnings/);
  });
});

test("MicroK8s's upgrade is told by its channel, and its quorum is dqlite's", () => {
  const text = JSON.stringify(eventsOf({}, { release: 34 }));
  const events = JSON.parse(
    text.replaceAll('EksDistroCluster', 'MicroK8sCluster').replaceAll('"number":9', '"number":"stable"'),
  );
  const plan = makePlan({ stack: 'test', events });
  expect(order(plan)[0]).toBe(
    '1. Drain and upgrade cp-01, cp-02, cp-03 (release 1.33/stable → 1.34/stable), one at a time',
  );
  expect(quorum(plan, 'dqlite')).toBe('dqlite keeps it: 2 of 3 members stay up');
});
