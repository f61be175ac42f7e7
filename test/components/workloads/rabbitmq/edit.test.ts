import * as pulumi from '@pulumi/pulumi';
import * as eksd from '../../../../components';
import { changesBetween } from '../../../../components/workloads/rabbitmq/definitions/changes';
import { stateOf } from '../../../lib/kubernetes/state';
import { ancestors, declare } from '../../../support/program';
import { KUBECONFIG, problemsOf } from '../../../support/stack';

const revealed = (value) => JSON.parse(JSON.stringify(value), (_key, item) => pulumi.runtime.unwrapRpcSecret(item));
let runs = 0;

function program(args: object) {
  const cluster = new eksd.ExistingCluster('cluster', { kubeconfig: KUBECONFIG });
  return new eksd.RabbitMqHa('mq', { cluster, storage: { className: 'local' }, ...args });
}

/** Runs the program on `before`. The resources that `unreached` matches keep their state, as after a failed run. */
async function up(args: object, before = {}, unreached?: RegExp) {
  let component;
  const declared = await declare(() => (component = program(args)), before);
  const state = revealed(stateOf(declared));
  const outputs = (label: string) => state[declared.get(label).urn].outputs;
  outputs('Brokers mq').ledger = outputs('Ledger mq').result = `run ${++runs}`;
  const inputs = (label: string) => revealed(declared.get(label).inputs);
  for (const { label, urn } of declared.values()) if (unreached?.test(label)) state[urn] = before[urn];
  return {
    component,
    declared,
    state,
    inputs,
    revision: inputs('Gate mq').revision,
    booted: JSON.parse(inputs('Secret mq').stringData['definitions.json']),
    changes: inputs('Brokers mq').changes.map(({ action, section, id }) =>
      [action, section, ...Object.values(JSON.parse(id))].join(' '),
    ),
  };
}

/** The state as the release saved it, which has no `Ledger`, and an immutable Secret. */
function asReleased(state: object) {
  const kept = Object.entries<any>(structuredClone(state)).filter(([urn]) => !/:(Ledger|Definitions)::/.test(urn));
  kept.find(([urn]) => urn.endsWith(':Secret::mq'))[1].outputs.immutable = true;
  return Object.fromEntries(kept);
}

const queues = (...names: string[]) => ({ definitions: { queues: names.map((name) => ({ name })) } });

// No broker answers the check for messages.
beforeAll(() => ['warn', 'log'].forEach((method: any) => jest.spyOn(console, method).mockImplementation()));

describe('an edit of the definitions', () => {
  let first;
  beforeAll(async () => (first = await up(queues('old'))));

  test.each([
    [queues('new'), ['add queues / new', 'remove queues / old']],
    [{ password: 'another' }, ['change users admin']],
    [
      { username: 'ops' },
      ['add permissions / ops', 'add users ops', 'remove permissions / admin', 'remove users admin'],
    ],
    [{}, []],
  ])('%j restarts no broker', async (edit, changes) => {
    const next = await up({ ...queues('old'), ...edit }, first.state);
    expect(next.changes.sort()).toEqual(changes);
    expect(next.revision).toBe(first.revision);
  });

  test('is saved, then applied, and only then reaches the Secret that brokers boot from', async () => {
    const { declared, booted } = await up(queues('new'), first.state);
    expect(booted.queues.map(({ name }) => name)).toEqual(['new']);
    const order = ['Brokers mq', 'Secret mq', 'Definitions mq', 'Ledger mq', 'Gate mq'];
    for (const [i, label] of order.slice(1).entries()) expect([...ancestors(declared, order[i])]).toContain(label);
  });

  test('gets a Secret of its own beside a new plugin, which the running brokers lack', async () => {
    const next = await up({ ...queues('new'), plugins: ['shovel'] }, first.state);
    expect(next.inputs('Secret mq').metadata.name).not.toBe(first.inputs('Secret mq').metadata.name);
  });

  test('is remembered over any number of failed runs, and forgotten after a good one', async () => {
    const failed = await up(queues('second'), first.state, /^Brokers/);
    const again = await up(queues('third'), failed.state, /^Brokers/);
    const undone = await up(queues('old'), again.state);
    expect(undone.changes.sort()).toEqual(['add queues / old', 'remove queues / second', 'remove queues / third']);
    expect((await up(queues('old'), undone.state)).changes).toEqual([]);
    const definitions = { queues: [{ name: 'old', type: 'stream' }] };
    expect((await up({ definitions }, again.state)).changes).toContain('change queues / old');
  });

  test("keeps the Secret's name after a run that was killed while it replaced the Secret", async () => {
    const { state } = await up(queues('new'), first.state, /^Brokers/);
    const without = Object.fromEntries(Object.entries(state).filter(([urn]) => !urn.endsWith(':Secret::mq')));
    expect((await up(queues('new'), without)).revision).toBe(first.revision);
  });

  test('of a released stack is live, and knows what the Secret declared', async () => {
    expect((await up(queues('old'), asReleased(first.state))).inputs('Secret mq').immutable).toBe(true);
    const next = await up(queues('new'), asReleased(first.state));
    expect([next.revision, next.changes]).toEqual([first.revision, ['add queues / new', 'remove queues / old']]);
    expect(next.inputs('Secret mq').immutable).toBeUndefined();
  });

  test('of a released stack with five brokers, which share their kubelets, restarts them once', async () => {
    const five = await up({ replicas: 5 });
    const next = await up({ replicas: 5, ...queues('a') }, asReleased(five.state));
    expect(next.revision).not.toBe(five.revision);
    expect((await up({ replicas: 5, ...queues('b') }, next.state)).revision).toBe(next.revision);
  });

  test('is not what a new number of brokers makes of a queue', async () => {
    const definitions = { queues: [{ name: 'three', arguments: { 'x-quorum-initial-group-size': 3 } }] };
    expect((await up({ definitions, replicas: 5 }, (await up({ definitions })).state)).changes).toEqual([]);
  });

  test('tells apart bindings whose arguments differ only beyond 2^53', () => {
    const withNumber = (digits: string) => `{"bindings":[{"arguments":{"n":${digits}}}]}`;
    const former = { definitions: withNumber('9007199254740993'), unfinished: [] };
    expect(changesBetween(former, withNumber('9007199254740992')).map(({ action, id }) => action + id)).toEqual([
      'add{"arguments":{"n":9007199254740992}}',
      'remove{"arguments":{"n":9007199254740993}}',
    ]);
  });
});

describe('an app', () => {
  const orders = { namespace: 'shop', vhost: 'the shop/é' };
  const passwordOf = ({ inputs }) => inputs('Secret mq-app-orders').stringData.password;

  test('gets a user with only its vhost, and a Secret and an output with its login', async () => {
    const apps = { orders, billing: orders, audit: { namespace: 'rabbitmq', secretName: 'mq' } };
    const run = await up({ apps, tls: true });
    const { metadata, stringData } = run.inputs('Secret mq-app-orders');
    const password = passwordOf(run);
    expect(metadata).toMatchObject({ name: 'rabbitmq-orders', namespace: 'shop' });
    const url = `amqps://orders:${password}@rabbitmq.rabbitmq.svc:5671/the%20shop%2F%C3%A9`;
    const login = { host: 'rabbitmq.rabbitmq.svc', username: 'orders', password, vhost: orders.vhost, url };
    expect(stringData).toEqual({ ...login, port: '5671', 'ca.crt': 'mq-ca' });
    expect(await run.component.apps.orders.promise()).toEqual({ ...login, port: 5671, caCertificate: 'mq-ca' });
    expect(await pulumi.isSecret(run.component.apps.orders)).toBe(true);
    expect(run.inputs('Secret mq-app-billing').stringData.password).not.toBe(password);

    const { users, permissions, vhosts } = run.booted;
    expect(users.find(({ name }) => name === 'orders').tags).toEqual([]);
    expect(permissions.filter(({ user }) => user === 'orders').map(({ vhost }) => vhost)).toEqual([orders.vhost]);
    expect(vhosts).toContainEqual({ name: 'audit', metadata: { default_queue_type: 'quorum' } });
    expect([...run.declared.keys()].filter((label) => label.startsWith('Namespace'))).toEqual([
      'Namespace mq',
      'Namespace mq-apps-shop',
    ]);
    expect([...ancestors(run.declared, 'Secret mq-app-orders')]).toContain('Namespace mq-apps-shop');

    const hash = users.find(({ name }) => name === 'orders').password_hash;
    for (const { inputs = {}, secretInputs } of run.declared.values()) {
      const plain = JSON.stringify(Object.entries(inputs).filter(([key]) => !secretInputs.includes(key)));
      expect([password, hash].filter((secret) => plain.includes(secret))).toEqual([]);
    }
  });

  test('comes, is rotated and goes with no restart; its vhost stays, and no password returns', async () => {
    const none = await up({});
    const added = await up({ apps: { orders } }, none.state);
    const same = await up({ apps: { orders } }, added.state);
    const rotated = await up({ apps: { orders: { ...orders, rotate: 1 } } }, same.state);
    const removed = await up({}, rotated.state);
    const back = await up({ apps: { orders } }, removed.state);
    for (const run of [added, rotated, removed]) expect(run.revision).toBe(none.revision);
    expect(passwordOf(same)).toBe(passwordOf(added));
    expect(new Set([added, rotated, back].map(passwordOf)).size).toBe(3);
    expect(rotated.changes).toEqual(['change users orders']);
    expect(removed.changes).toEqual([`remove permissions ${orders.vhost} orders`, 'remove users orders']);
  });

  test('is refused the name of another user, and the Secret of another app', async () => {
    const apps = {
      admin: orders,
      guest: orders,
      orders,
      other: { ...orders, secretName: 'rabbitmq-orders' },
      bare: {},
    };
    const definitions = { users: [{ name: 'orders' }] };
    await declare(() => {
      expect(problemsOf(() => program({ apps }))[0]).toMatch(/^apps\.bare\.namespace: /);
      delete apps.bare;
      expect(problemsOf(() => program({ apps, definitions })).map((problem) => problem.slice(0, 50))).toEqual([
        "apps.admin: has the admin's name; use another name",
        "apps.guest: is RabbitMQ's well-known default user;",
        'apps.other.secretName: other would get the Secret ',
        'apps.orders: has the name of a user in the definit',
      ]);
    });
  });
});
