import { parsers } from 'prettier/plugins/markdown';
import { exitCodeOf, makePlan, type Plan, renderMarkdown, renderText } from '../../automation/plan';
import { describeStep } from '../../automation/plan/activity';
import { parseScriptName, PROXMOX_CSI_DRIVER } from '../../lib/contracts/names';
import { NODE_SCRIPTS } from '../../lib/contracts/steps';
import { nameOf } from '../released/program';
import { type Change, eventsOf, secret, unchanged, UNKNOWN } from './plan-engine';
import {
  brokersOn,
  large,
  only,
  placed,
  planOf,
  previews,
  refreshOf,
  removing,
  small,
  withInputs,
  withRollout,
  withWorkers,
} from './plan-previews';

const section = (plan: Plan, title: string) =>
  renderText(plan)
    .split('\n\n')
    .find((block) => block.startsWith(title))
    ?.split('\n')
    .slice(1)
    .map((line) => line.trim());
const order = (plan: Plan) => section(plan, 'Nodes');
const quorum = (plan: Plan, service: string) => section(plan, 'Quorum')?.find((line) => line.startsWith(service));

const said = (severity: string, message: string): any => ({ diagnosticEvent: { severity, message } });

/** A resource of the user's own, which the plan knows nothing about. */
function resource(type: string, name: string, inputs = {}, more = {}) {
  return { type, urn: `urn:pulumi:test::proxmox-eksd::${type}::${name}`, parent: '', inputs, outputs: {}, ...more };
}
function change(op: Change['op'], old?: any, next?: any, diffs?: string[]): Change {
  const { urn, type } = next ?? old;
  return { op, urn, type, old, new: next, diffs };
}

/** The part of a preview that is about these nodes or components. */
const part = (name: keyof typeof previews, pattern: RegExp) => async () => only(pattern, await previews[name]());
const forced = (changes: Change[]) => withRollout(changes, { force: true });
const unforced = (changes: Change[]) => withRollout(changes, { force: false });
const nothingPlaced = (changes: Change[]) => placed(changes, brokersOn());

/** Puts one broker, or three, on the large stack's first workers. */
function withBrokers(changes: Change[], replicas: number) {
  const workers = [1, 2, 3].slice(0, replicas).map((number) => `eksd-prod-worker-0${number}`);
  return placed(withInputs(changes, 'Gate', { replicas }), brokersOn(...workers));
}

test('a mixed edit reads at a glance', async () => {
  const changes = placed(await previews.mixed(), brokersOn('eksd-prod-worker-01', 'eksd-prod-worker-02', 'elsewhere'));
  expect(renderText(planOf(changes))).toMatchInlineSnapshot(`
   "Plan for test: 1 node added, 5 restarted, 1 destroyed; DATA IS DELETED

   Nodes, in order
     1. Add worker-04, while the next steps run
     2. Drain and restart cp-01, cp-02, cp-03 (memory 8 → 12 GiB), one at a time
     3. Drain and restart worker-01, worker-02 (memory 16 → 20 GiB), one at a time
     4. Drain and destroy worker-03

   Quorum
     etcd keeps quorum: 2 of 3 members stay up
     RabbitMQ rabbitmq/rabbitmq keeps quorum: brokers restart one at a time, so 2 of 3 stay up

   Data loss
     worker-03: root disk (80 GiB)

   Hosts
     pve-01: memory 24 → 32 GiB (+8)
     pve-02: memory 24 → 32 GiB (+8)
     pve-03: memory 24 → 32 GiB (+8)

   Pulumi resources: 14 to create, 32 to update, 14 to delete
   "
  `);
  const plan = makePlan({ stack: 'test', events: eventsOf(changes) });
  expect(JSON.parse(JSON.stringify(plan))).toEqual(plan);
});

test('a host shows each measure that grows or shrinks', async () => {
  expect(section(planOf(await part('retirement', /cp-02|worker-04/)()), 'Hosts')).toEqual([
    'pve-01: cores 12 → 20 (+8), memory 24 → 40 GiB (+16), disk 120 → 200 GiB (+80)',
    'pve-02: cores 12 → 8 (-4), memory 24 → 16 GiB (-8), disk 120 → 80 GiB (-40)',
  ]);
});

test.each([
  [0, 'no edit', async () => unchanged(await large())],
  [2, 'a new worker', part('mixed', /worker-04/)],
  [2, 'a larger disk', part('noDrain', /VmPool/)],
  [3, 'a retired worker', part('mixed', /worker-03/)],
  [3, 'a rebuild', part('kubeletAndRebuilds', /cp-02/)],
])('exits with %i for %s', async (code, _, changes) => expect(exitCodeOf(planOf(await changes()))).toBe(code));

test('a restart has its reasons', async () => {
  const dns = 'DNS 192.168.30.1 → 192.168.30.1 + 192.168.30.2, search domain none → example.net';
  expect(order(planOf(await previews.hardware()))).toEqual([
    '1. Add cp-02, cp-03, one at a time, while the next steps run',
    `2. Drain and restart cp-01 (${dns})`,
    `3. Drain and restart gpu-02 (PCI devices none → gpu/nvidia-63 + nic, interfaces 2 → 3, ${dns})`,
  ]);
});

describe('order', () => {
  test('control planes go first and alone, then the workers in their lanes', async () => {
    // The engine's order is not that of the turns.
    expect(order(planOf(withWorkers(await previews.upgrade(), 5).toReversed()))).toEqual([
      '1. Drain, upgrade and restart cp-01, cp-02, cp-03 (release 1-36-7 → 1-36-8, memory 8 → 12 GiB), one at a time',
      '2. Drain, upgrade and restart worker-01 to worker-05 (release 1-36-7 → 1-36-8, memory 16 → 20 GiB), 2 at a time',
    ]);
  });

  test.each([
    ['worker-03', 'one at a time'],
    ['worker-02', 'side by side'],
  ])('in two lanes, worker-01 and %s go %s', async (other, pace) => {
    const changes = only(new RegExp(`worker-01|${other}`), await previews.kubeletAndRebuilds());
    expect(order(planOf(withRollout(changes, { maxUnavailable: 2 })))).toEqual([
      `1. 2 nodes, ${pace}:`,
      'Drain and reconfigure worker-01',
      `Drain and rebuild ${other}`,
    ]);
  });

  test('a kubelet setting reconfigures a node, although the events mask its revision', async () => {
    const changes = await part('kubeletAndRebuilds', /cp-01/)();
    const drain = changes.find(({ urn }) => urn.endsWith(':Drain::cluster-cp-01'));
    expect(drain.new.inputs).toEqual(drain.old.inputs);
    expect(order(planOf(changes))).toEqual(['1. Drain and reconfigure cp-01']);
  });

  test('removals have no order, and a control plane among them goes alone', async () => {
    const changes = withRollout(await part('retirement', /(cp|worker)-0[23]/)(), { maxUnavailable: 2 });
    expect(order(planOf(changes))).toEqual([
      '1. Drain and destroy cp-02, cp-03, worker-02, worker-03, workers 2 at a time and each control plane alone, in any order',
    ]);
  });

  test('a node that a failed run left drained is resumed', async () => {
    expect(order(planOf(await part('trouble', /cp-03/)()))).toEqual(['1. Resume cp-03 (drained by an earlier run)']);
  });

  test('a larger disk and new labels drain nothing', async () => {
    const plan = planOf(withWorkers(await part('noDrain', /cp-01|worker/)(), 4));
    expect(plan).toMatchObject({ stages: [], quorum: [], outcome: 'change' });
    expect(plan.other).toEqual([
      'worker-01 to worker-04: disk 80 → 90 GiB',
      'cp-01, worker-01 to worker-04: new labels',
    ]);
  });

  test('a cluster that goes is not drained', async () => {
    const plan = planOf(removing(/./, await small()));
    expect(order(plan)).toEqual(['1. Destroy cp-01, gpu-02, side by side']);
    expect(plan.dataLoss).toContain('Cluster cluster: every Kubernetes object and every node-local volume');
  });

  test("MicroK8s's upgrade is told by its channel, and its quorum is dqlite's", async () => {
    const plan = planOf(await previews.microK8s());
    expect(order(plan)[0]).toBe(
      '1. Drain and upgrade cp-01, cp-02, cp-03 (release 1.36/stable → 1.37/stable), one at a time',
    );
    expect(quorum(plan, 'dqlite')).toBe('dqlite keeps quorum: 2 of 3 members stay up');
  });
});

describe('quorum', () => {
  test.each([
    ['three restart', previews.mixed, 'keeps quorum: 2 of 3 members stay up'],
    ['the only one restarts', part('hardware', /cp-01/), 'loses quorum: cp-01 is the only control plane'],
    ['the only one restarts while two join', previews.hardware, 'loses quorum'],
    ['two join', part('hardware', /cp-0[23]/), 'keeps quorum: members go 1 → 3'],
    ['two leave', previews.retirement, 'keeps quorum: members go 3 → 1, one at a time; the last member has no spare'],
    ['only a worker changes', previews.rebuild, 'keeps quorum: no member is touched'],
    ['one is gone', part('trouble', /cp-01/), 'keeps quorum: 2 of 3'],
    ['two are gone', part('trouble', /cp-0[12]/), 'loses quorum: 2 of 3 members are gone'],
    ['a snapshot is restored', previews.restore, 'loses quorum: every control plane stops'],
    [
      'three are restored',
      previews.restoreThree,
      'loses quorum: every control plane stops for the restore, so the API is down; cp-02 and cp-03 will be reset and join cp-01 again',
    ],
  ])("etcd's, when %s", async (_, changes, verdict) => {
    expect(quorum(planOf(await changes()), 'etcd')).toContain(`etcd ${verdict}`);
  });

  const newVersion = part('noDrain', /RabbitMqHa/);
  const retiring =
    (numbers: string, force = unforced) =>
    async () =>
      force(await part('retirement', new RegExp(`worker-0[${numbers}]`))());
  test.each([
    [3, 'a new version', newVersion, 'keeps quorum: brokers restart one at a time, so 2 of 3 stay up'],
    [3, 'an upgrade', previews.upgrade, 'keeps quorum: brokers restart one at a time'],
    [3, 'a forced upgrade', async () => forced(await previews.upgrade()), 'may lose quorum: cluster.rollout.force'],
    [
      3,
      'one retired',
      retiring('2'),
      "keeps quorum: 2 of 3 brokers stay up; rabbitmq/rabbitmq-1 can't start until you run up again",
    ],
    [3, 'two retired', retiring('12'), 'may lose quorum: rabbitmq/rabbitmq-0, rabbitmq/rabbitmq-1 lose their nodes'],
    [3, 'two retired by force', retiring('12', forced), 'loses quorum: 2 of 3 brokers lose their volumes'],
    [1, 'a new version', newVersion, 'loses quorum: its only broker is down while it restarts'],
    [1, 'more memory', previews.mixed, 'loses quorum: its only broker is down when worker-01 is drained'],
    [1, 'another worker retired', retiring('2'), 'keeps quorum: no broker is touched'],
    [1, 'its worker retired', retiring('1'), 'loses quorum: its only broker is left without a node'],
  ])("RabbitMQ's, with %i brokers and %s", async (brokers, _, changes, verdict) => {
    const plan = planOf(withBrokers(await changes(), brokers));
    expect(quorum(plan, 'RabbitMQ')).toContain(`RabbitMQ rabbitmq/rabbitmq ${verdict}`);
  });

  test.each([undefined, UNKNOWN])('a lone broker may be down if its placement is %s', async (placement: any) => {
    const plan = planOf(placed(withBrokers(await retiring('2')(), 1), placement));
    expect(quorum(plan, 'RabbitMQ')).toContain('may lose quorum: its only broker is down if');
  });

  test.each([
    [1, /worker-01/, 'lost'],
    [3, /worker-01/, 'kept'],
    [3, /worker-0[13]/, 'lost'],
  ])("with %i brokers and the VMs %s gone, RabbitMQ's is %s", async (brokers, gone, verdict) => {
    expect(planOf(withBrokers(await part('trouble', gone)(), brokers)).quorum[1].verdict).toBe(verdict);
  });

  test("another stack's brokers count too", async () => {
    const changes = (await previews.upgrade()).filter(({ urn }) => !urn.includes('RabbitMqHa'));
    expect(renderText(planOf(withBrokers(changes, 1)))).toContain(
      'Plan for test: 6 nodes upgraded; RabbitMQ rabbitmq/rabbitmq GOES DOWN\n',
    );
  });
});

describe('data', () => {
  test("a rebuild takes the root disk, the local volumes on it and a lone broker's messages", async () => {
    expect(planOf(placed(await previews.rebuild(), brokersOn('options-gpu-02'))).dataLoss).toEqual([
      'gpu-02: root disk (40 GiB)',
      "RabbitMQ rabbitmq/rabbitmq: every queue and message, as its only broker's volume is on gpu-02",
      'gpu-02: the node-local volume rabbitmq/data-rabbitmq-0',
    ]);
  });

  test("a rebuild keeps the data disk, and a lone broker's volume on it", async () => {
    const { brokers, volumes } = brokersOn('options-gpu-02');
    const placement = { brokers, volumes: volumes.map((volume) => ({ ...volume, path: '/var/lib/data/pvc-1' })) };
    expect(planOf(placed(await previews.rebuild(), placement))).toMatchObject({
      dataLoss: ['gpu-02: root disk (40 GiB)'],
      dataKept: ['gpu-02: data disk /var/lib/data (50 GiB), with the node-local volume rabbitmq/data-rabbitmq-0'],
    });
  });

  test("without the cluster's answer, it says what may go", async () => {
    const changes = withInputs(await part('kubeletAndRebuilds', /worker-02/)(), 'Gate', { replicas: 1 });
    expect(planOf(changes).dataLoss.slice(1)).toEqual([
      'RabbitMQ rabbitmq/rabbitmq: every queue and message, if its only broker is on one of these nodes',
      "worker-02: any node-local volumes; the cluster couldn't be asked",
    ]);
  });

  test.each([
    ['worker-01', 'the classic queues of 1 broker; quorum queues have copies on the others'],
    [
      'worker-0[12]',
      'the classic queues of 2 brokers; quorum queues are left with 1 of 3 copies, which is no majority',
    ],
    ['worker', 'every queue and message, as no broker keeps its volume'],
  ])("retiring the brokers' %s by force loses %s", async (workers, loss) => {
    const { dataLoss } = planOf(withBrokers(await part('retirement', new RegExp(workers))(), 3));
    expect(dataLoss.filter((line) => line.startsWith('RabbitMQ'))).toEqual([`RabbitMQ rabbitmq/rabbitmq: ${loss}`]);
  });

  test('a VM that is gone already loses nothing more', async () => {
    const vm = unchanged(await large()).find(({ urn }) => urn.endsWith('VmLegacy::worker-01'));
    const plan = planOf(withBrokers(await part('trouble', /worker-01/)(), 1), refreshOf(vm.old));
    expect(plan).toMatchObject({ outcome: 'change', dataLoss: [], drift: ['VM worker-01 is gone'] });
    expect(plan.stages[0].nodes[0].vmGone).toBe(true);
    expect(order(plan)).toEqual(['1. Rebuild worker-01 (its VM is gone from Proxmox)']);
  });

  test("the brokers' claims go with their section, unless keepData was applied", async () => {
    // The storage and the cluster's provider go too, as nothing else uses them.
    const changes = removing(/RabbitMqHa|LocalStorage|providers:kubernetes::cluster$/, await large());
    expect(planOf(changes)).toMatchObject({
      dataLoss: ["RabbitMQ rabbitmq/rabbitmq: every queue and message, with the brokers' claims (3 × 10 GiB)"],
      other: ['Local storage: removed', 'RabbitMQ: removed'],
    });
    expect(planOf(withInputs(changes, 'Claim', { keepData: true })).dataLoss).toEqual([]);
  });

  test('a restore discards what is newer, once', async () => {
    const changes = await previews.restore();
    expect(planOf(changes).dataLoss).toEqual(['etcd: everything that was written after the snapshot monday.db']);
    expect(planOf(changes.map((done) => change('same', done.new, done.new))).dataLoss).toEqual([]);
  });

  test('a new region cuts off Proxmox CSI volumes, if there are any', async () => {
    const lost = (from: string) => [`Proxmox CSI volumes: tied to the region ${from}, they can't be attached in other`];
    const nodes = await part('noDrain', /:Node::/)();
    const { old } = unchanged(await small()).find(({ type }) => type.endsWith(':ProxmoxCsiStorage'));
    const driver = change('same', old, { ...old, outputs: { ...old.outputs, region: 'other' } });
    const volumes = [{ claim: 'a/b', driver: PROXMOX_CSI_DRIVER }];
    expect(planOf(placed(nodes, { brokers: [], volumes })).dataLoss).toEqual(lost('eksd-prod'));
    expect(planOf([driver]).dataLoss).toEqual(lost('options'));
    expect(planOf(nothingPlaced([...nodes, driver])).dataLoss).toEqual([]);
  });

  test('namespaces, CRDs and custom resources count, unless they are retained', () => {
    const object = (type: string, name: string, more = {}) =>
      change('delete', resource(`kubernetes:${type}`, name, { metadata: { name } }, more));
    const changes = [
      object('core/v1:Namespace', 'shop'),
      object('apiextensions.k8s.io/v1:CustomResourceDefinition', 'books.example.net'),
      object('apiextensions.k8s.io/v1:CustomResourceDefinition', 'kept.example.net', { retainOnDelete: true }),
      object('example.net/v1:Book', 'sample'),
      object('rbac.authorization.k8s.io/v1:Role', 'reader'),
      object('helm.sh/v3:Release', 'chart'),
    ];
    expect(planOf(changes).dataLoss.map((line) => line.split(':')[0])).toEqual([
      'Namespace shop',
      'CustomResourceDefinition books.example.net',
      'Book sample',
    ]);
  });
});

describe('other changes', () => {
  test('take a line for each component, and name the queues that come and go', async () => {
    expect(planOf(await part('noDrain', /Operator|RabbitMqHa|Rancher/)()).other).toEqual([
      'Operator books: added',
      'RabbitMQ: version 4.4.0 → 4.4.1; adds queue invoices; removes queue orders and 2 bindings; the brokers restart one at a time',
      "Rancher import: updates Rancher's agent and the cluster's entry in Rancher",
    ]);
  });

  test('name a rotated kubeconfig and SSH key, and not all that takes them', async () => {
    expect(planOf(await previews.rotation())).toMatchObject({
      stages: [],
      quorum: [],
      other: [
        'Cluster: the admin kubeconfig is rotated, so hand out the new one',
        "SSH access: the stack's SSH key is rotated on every node",
      ],
    });
  });

  test('still name a script that changes together with the SSH key', async () => {
    const changes = (await previews.rotation()).map((one) =>
      one.urn.endsWith('-timers') ? { ...one, diffs: [...one.diffs, 'stdin'] } : one,
    );
    expect(planOf(changes).other[0]).toContain('updates snapshot and certificate timers');
  });

  test.each([
    'mixed',
    'upgrade',
    'kubeletAndRebuilds',
    'retirement',
    'trouble',
    'hardware',
    'rebuild',
    'restore',
    'microK8s',
  ])('are empty for the preview %s, which the other sections describe', async (name) =>
    expect(planOf(await previews[name]()).other).toEqual([]),
  );
});

const activitiesOf = (changes: Change[]) =>
  eventsOf(changes)
    .flatMap(({ resourcePreEvent }) => (resourcePreEvent && describeStep(resourcePreEvent.metadata)) ?? [])
    .map(({ subject, activity }) => `${subject}: ${activity}`);

describe('a move between the package and a checkout', () => {
  const other = ["The stack's steps will load their code from its new location. This changes only the state."];

  test('updates the steps alone, and disturbs nothing', async () => {
    const plan = planOf(await previews.move());
    expect(plan).toMatchObject({ outcome: 'change', stages: [], quorum: [], dataLoss: [], hosts: [], other });
    const changed = new Set(plan.resources.map(({ operation, type }) => `${operation} ${type.split('/')[0]}`));
    expect([...changed]).toEqual(['update pulumi-nodejs:dynamic']);
  });

  test.each([
    [true, []],
    [false, ['Template: updates the built template']],
  ])(
    'right after the creation, names a template only if it must be built again (found: %s)',
    async (isBuilt, lines) => {
      const found = (side, inputs) => ({ ...side, inputs: { ...side.inputs, ...inputs } });
      const changes = (await previews.move()).map((one) => {
        if (one.type.endsWith(':VmClaim')) return { ...one, old: found(one.old, { taken: false }) };
        if (!one.type.endsWith(':TemplateBuild')) return one;
        return { ...one, old: found(one.old, { isBuilt: !isBuilt }), new: found(one.new, { isBuilt }) };
      });
      expect(planOf(changes).other).toEqual([...lines, ...other]);
    },
  );

  test('says nothing of the default StorageClass when another step of the storage has changed as well', async () => {
    const moved = await previews.move();
    const { parent } = moved.find(({ type }) => type.endsWith(':DefaultClass')).new;
    const changes = moved.map((one) =>
      one.type.endsWith(':Reservation') && one.new.parent === parent
        ? { ...one, old: { ...one.old, inputs: { ...one.old.inputs, objects: [] } } }
        : one,
    );
    expect(planOf(changes).other).toEqual(other);
  });

  test('hides no drain that an edit causes', async () => {
    const changes = await previews.moveAndKubelet();
    expect(order(planOf(changes))).toEqual(['1. Drain and reconfigure cp-01', '2. Drain and reconfigure gpu-02']);
    expect(planOf(changes).other).toEqual(other);
    expect(activitiesOf(changes)).toEqual(expect.arrayContaining(['cp-01: draining', 'gpu-02: draining']));
  });
});

describe("a step's activity", () => {
  test.each([
    [
      'worker-04',
      [
        'creating the VM',
        'waiting for SSH',
        'setting up SSH keys and disks',
        'installing packages and staging files',
        'joining the cluster',
      ],
    ],
    [
      'worker-01',
      [
        "changing the VM's settings",
        'draining',
        'applying the new configuration',
        'restarting the VM',
        'returning to service',
      ],
    ],
    ['worker-03', ['deleting the VM', 'draining, and leaving the cluster']],
  ])('is told for %s in a mixed edit', async (node, activities) => {
    const told = activitiesOf(await part('mixed', new RegExp(node))());
    expect(told.sort()).toEqual(activities.map((activity) => `${node}: ${activity}`).sort());
  });

  test('speaks of disks when one grows', async () => {
    expect(activitiesOf(await previews.noDrain())).toContain('worker-01: updating its disks');
  });

  test("belongs to a component unless it is a node's", async () => {
    expect(activitiesOf(await previews.restore())).toContain('cluster: restoring the snapshot');
    expect(activitiesOf(await previews.noDrain())).toEqual(
      expect.arrayContaining(['rabbitmq: updating the brokers, one at a time', 'rancher: registering the cluster']),
    );
  });

  test("every script of a node has a name that parses, and is told under the node's name", async () => {
    const seen = new Set<string>();
    for (const name of ['mixed', 'restore', 'rotation', 'microK8s', 'servingCertificates']) {
      const scripts = (await previews[name]()).filter(({ type }) => type === 'command:remote:Command');
      for (const script of scripts.filter(({ urn, new: next }) => next && !/::cluster-(init$|restore-)/.test(urn))) {
        seen.add(parseScriptName(nameOf(script.urn))?.script);
        const running = { ...script.new, inputs: { create: 'a command' } };
        const node = /(cp|worker|gpu)-\d\d/.exec(nameOf(script.urn))[0];
        expect(describeStep({ ...script, op: 'update', new: running })).toMatchObject({ subject: node, isNode: true });
      }
    }
    expect([...seen].sort()).toEqual(Object.keys(NODE_SCRIPTS).sort());
  });
});

test('drift is what a refresh found and the run puts back, not what changes by itself or by the edit', () => {
  const object = (inputs, outputs) => resource('kubernetes:apps/v1:Deployment', 'web', inputs, { outputs });
  const saved = object({ replicas: 2, image: 'a' }, { replicas: 2, image: 'a', status: 'old' });
  const found = object({ replicas: 1, image: 'a' }, { replicas: 1, image: 'a', status: 'new' });
  const edit = change('update', found, object({ replicas: 2, image: 'b' }, {}));
  expect(planOf([edit], refreshOf(saved, found)).drift).toEqual(['Deployment web: replicas: 2 → 1']);
});

describe('a failed preview', () => {
  test("gives the engine's refusals and warnings, and no summary of the half that it saw", async () => {
    const events = [
      ...eventsOf(await previews.mixed()),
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
    const plan = planOf([change('update', holder('planted 1'), holder('planted 2', { id: UNKNOWN }))]);
    expect(renderMarkdown(plan)).toContain(
      'token: [secret] → [secret]\n    list[0].key: [secret] → [secret]\n    id: none → [unknown]',
    );
    expect(JSON.stringify([plan, planOf([change('create', undefined, holder('planted'))])])).not.toContain('planted');
  });

  test.each([
    '`a` | b',
    '<img src=x></details>',
    '@ops #12 :tada:',
    '```\n# title',
    '[a](https://example.net) www.example.net',
    '1. *a* ~~b~~ $c$ &amp; \\',
  ])('keeps %j as text', async (text) => {
    const events = [
      ...eventsOf([change('create', undefined, resource('x:y:Z', text, { [text]: text }))]),
      said('warning', text),
    ];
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

  test('with 500 workers, the diff is cut and the summary is whole', async () => {
    const text = renderMarkdown(
      planOf(withRollout(withWorkers(await previews.upgrade(), 500), { maxUnavailable: 10 })),
    );
    expect(text.length).toBeLessThan(65_000);
    expect(text).toContain(
      '2. Drain, upgrade and restart worker-01 to worker-500 (release 1-36-7 → 1-36-8, memory 16 → 20 GiB), 10 at a time\n',
    );
    expect(text).toMatch(/pve-03: memory 2664 → 3332 GiB[^]*<details>[^]*the rest doesn't fit\n```\n\n<\/details>\n$/);
  });

  test('a summary that is too long by itself keeps every section, and says how much is left out', async () => {
    const lines = Array.from({ length: 2000 }, (_, i) => `${i} ${'`'.repeat(i)}`);
    const plan = planOf(await part('mixed', /worker-03/)());
    const text = renderMarkdown({ ...plan, errors: lines, dataLoss: lines, warnings: lines });
    expect(text.length).toBeLessThan(65_000);
    expect(text).toMatch(/Drain and destroy worker-03[^]*Data loss[^]*and \d+ more[^]*Hosts[^]*Warnings/);
  });
});
