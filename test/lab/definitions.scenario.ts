// Edits of the definitions, applied to one real broker. The lab need not be up.
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'amqplib';
import { pluginsOf, rabbitMqConf, scriptText } from '../../components/workloads/rabbitmq/conf';
import { changesBetween } from '../../components/workloads/rabbitmq/definitions/changes';
import { applyEdit, lossesOf } from '../../components/workloads/rabbitmq/live-definitions';
import { definitionsOf } from '../../components/workloads/rabbitmq/rules';
import { rabbitMqSchema } from '../../components/workloads/rabbitmq/settings';
import { DEFAULT_RABBITMQ as version } from '../../lab/mirror/rabbitmq/recipes';
import { readSettings } from '../../lib/schema/read';
import { entriesIn, failureOf } from '../support/refusal';
import { unpackBroker } from './support/broker';
import { note, slow } from './support/stack';

jest.setTimeout(600_000);

const ALL = { configure: '.*', write: '.*', read: '.*' };
const settingsOf = (definitions: object) =>
  readSettings('test', rabbitMqSchema, { version, replicas: 1, plugins: ['shovel'], definitions });

function rendered(definitions: object) {
  const given = { hasPassword: true, hasTlsKey: false, hasOwnPod: false };
  const { problems, render } = definitionsOf(settingsOf(definitions), given);
  expect(problems).toEqual([]);
  return render('admin', 'seed');
}

let image, broker, socket: string;
let current = rendered({});

beforeAll(async () => {
  image = await unpackBroker(version);
  broker = await image.boot({
    'config/rabbitmq.conf': rabbitMqConf(settingsOf({})),
    'config/enabled_plugins': `[${pluginsOf(settingsOf({})).join(',')}].\n`,
    'conf.d/seed.conf': 'cluster_formation.k8s.seed_node = rabbit@localhost\n',
    'secret/definitions.json': current,
  });
  socket = await broker.forward();
});
afterAll(() => broker.stop().then(image.remove));

function editTo(wanted: object | string) {
  const definitions = typeof wanted === 'string' ? wanted : rendered(wanted);
  return {
    definitions,
    changes: changesBetween({ definitions: current, unfinished: [] }, definitions),
    epoch: current,
  };
}

async function apply(wanted: object | string, allowed = []) {
  const edit = editTo(wanted);
  await applyEdit(broker.exec, edit, allowed);
  current = edit.definitions;
}

const exported = async () => JSON.parse(await broker.exec(['rabbitmqctl', 'export_definitions', '-']));
const namesOf = (entries) => entries.map(({ name }) => name).sort();

async function login(username = 'admin', password = username, vhost = '/') {
  const connection = await connect({ username, password, vhost }, { path: socket });
  connection.on('error', () => undefined);
  const channel = await connection.createConfirmChannel();
  const send = (queue: string) => (channel.sendToQueue(queue, Buffer.from('x')), channel.waitForConfirms());
  return { connection, channel, send };
}

test('every kind of entry is added, changed and removed, and what a client declared stays', async () => {
  const shovel = (queue: string) => ({
    'src-uri': 'amqp://',
    'src-queue': 'é',
    'dest-uri': 'amqp://',
    'dest-queue': queue,
  });
  const definitions = (n: number) => ({
    users: [
      { name: 'shop', password: `shop${n}`, ...(n === 1 && { tags: 'monitoring', limits: { 'max-channels': 9 } }) },
    ],
    vhosts: [{ name: 'other', metadata: n === 1 ? { description: 'first', protected_from_deletion: true } : {} }],
    permissions: [{ user: 'shop', ...ALL }, ...(n === 1 ? [{ user: 'shop', vhost: 'other', ...ALL }] : [])],
    topic_permissions: [{ user: 'shop', exchange: `x${n}`, write: '.*', read: '.*' }],
    policies: [{ name: `p${n}`, pattern: '^é', definition: { 'max-length': n } }],
    parameters: [
      { component: 'shovel', name: `s${n}`, value: shovel('changed') },
      { component: 'vhost-limits', vhost: 'other', name: 'limits', value: { 'max-queues': n } },
    ],
    global_parameters: [{ name: `g${n}`, value: n }],
    exchanges: [{ name: 'x', type: n === 1 ? 'direct' : 'topic' }],
    queues: [
      { name: 'é' },
      { name: 'changed', arguments: { 'x-max-length': n } },
      ...['a', 'b'].slice(0, n).map((name) => ({ name: `${name}${n}`, vhost: 'other' })),
    ],
    bindings: [{ source: 'x', destination: 'é', routing_key: 'k', arguments: { n: 2n ** 60n + BigInt(n), a: ['b'] } }],
  });
  await apply(definitions(1));
  await expect(apply({})).rejects.toThrow('the vhost other is protected from deletion');
  const [shop, inOther] = [await login('shop', 'shop1'), await login('shop', 'shop1', 'other')];
  await shop.channel.assertQueue('own');
  await shop.channel.bindQueue('own', 'x', 'own');
  await shop.channel.bindQueue('changed', 'amq.direct', 'own');

  await Promise.all([apply(definitions(2)), new Promise((closed) => inOther.connection.on('close', closed))]);
  await expect(login('shop', 'shop1')).rejects.toThrow(/ACCESS.REFUSED/);
  await shop.send('own');
  const second = await exported();
  expect(second.users.find(({ name }) => name === 'shop')).toMatchObject({ tags: [] });
  expect(second.users.find(({ name }) => name === 'shop').limits).toEqual({});
  expect(second.topic_permissions).toMatchObject([{ exchange: 'x2' }]);
  expect(namesOf(second.policies)).toEqual(['p2']);
  expect(namesOf(second.parameters).filter((name) => /^s/.test(name))).toEqual(['s2']);
  expect(namesOf(second.global_parameters).filter((name) => /^g/.test(name))).toEqual(['g2']);
  expect(namesOf(second.queues)).toEqual(['a2', 'b2', 'changed', 'own', 'é']);
  expect(second.queues.find(({ name }) => name === 'changed').arguments['x-max-length']).toBe(2);
  expect(second.exchanges).toMatchObject([{ name: 'x', type: 'topic' }]);
  expect(second.bindings.map(({ destination }) => destination).sort()).toEqual(['changed', 'own', 'é']);

  const removal = editTo({});
  await Promise.all([apply({}), new Promise((closed) => shop.connection.on('close', closed))]);
  await applyEdit(broker.exec, removal, []);
  const { users, vhosts, queues, parameters, policies, exchanges, bindings } = await exported();
  expect([users, vhosts, queues, parameters].map(namesOf)).toEqual([
    ['admin'],
    ['/'],
    ['own'],
    ['proxmox-eksd-keep-messages'],
  ]);
  expect([policies, exchanges, bindings]).toEqual([[], [], []]);
});

test('a message that is ready, unacknowledged or passing through goes only with consent', async () => {
  const types = ['quorum', 'classic', 'stream'];
  const queues = types.flatMap((type) =>
    ['ready', 'empty', 'taken'].map((state) => ({ name: `${type}-${state}`, type })),
  );
  const vhosts = ['full', 'used', 'unused'].map((name) => ({ name }));
  await apply({
    vhosts,
    queues: [...queues, { name: 'busy' }, { name: 'q', vhost: 'full' }, { name: 'q', vhost: 'unused' }],
  });
  const clients = [await login(), await login('admin', 'admin', 'full'), await login('admin', 'admin', 'used')];
  const [{ channel, send }, full, used] = clients;
  await full.send('q');
  await used.channel.assertQueue('theirs');
  await channel.prefetch(10);
  await channel.consume('busy', () => undefined, { noAck: true });
  for (const type of types) {
    await channel.consume(`${type}-taken`, () => undefined);
    await Promise.all([send(`${type}-taken`), send(`${type}-ready`)]);
  }
  let isBusy = true;
  const traffic = (async () => {
    while (isBusy) await send('busy').then(() => sleep(100));
  })();

  const wanted = { queues: [{ name: 'classic-ready', type: 'quorum' }] };
  const losses = await lossesOf(broker.exec, editTo(wanted));
  expect(losses.map(({ what }) => what.replace("RabbitMQ's ", '')).sort()).toEqual([
    expect.stringMatching(/^queue "busy" would be deleted, with (the messages that are passing|its 1 message)/),
    'queue "classic-ready" would be created again to change its settings, without its 1 message',
    ...['classic-taken', 'quorum-ready', 'quorum-taken'].map(
      (q) => `queue "${q}" would be deleted, with its 1 message`,
    ),
    ...['stream-ready', 'stream-taken'].map((name) => `queue "${name}" would be deleted, with its messages`),
    'vhost "full" would be deleted, with the queue "q" and its 1 message',
    'vhost "used" would be deleted, with the queue "theirs" that a client declared',
  ]);
  isBusy = false;
  await traffic;

  // This message comes after the preview.
  await send('quorum-empty');
  const allowed = losses.map(({ entry }) => entry);
  const late = entriesIn(await failureOf(apply(wanted, allowed)));
  expect(late).toEqual([expect.stringMatching(/^queue\/quorum-empty@/)]);
  expect((await channel.checkQueue('quorum-ready')).messageCount).toBe(1);

  await clients[0].connection.close();
  await apply(wanted, [...allowed, ...late]);
  const after = await exported();
  expect(namesOf(after.vhosts)).toEqual(['/']);
  expect(after.queues.filter(({ name }) => name !== 'own')).toMatchObject([{ name: 'classic-ready', type: 'quorum' }]);
});

test('an edit that RabbitMQ refuses removes nothing, and its error has no password', async () => {
  const value = { 'src-uri': 'amqp://a:planted@127.0.0.1:1?heartbeat=x', 'src-queue': 'q', 'dest-uri': 'amqp://' };
  const failure = await failureOf(apply({ parameters: [{ component: 'shovel', name: 'bad', value }] }));
  expect(failure).toMatch(/^RabbitMQ refused the change/);
  expect(failure).not.toContain('planted');
  expect(namesOf((await exported()).queues)).toContain('classic-ready');
});

test('a broker that starts again in its pod imports the definitions that were written there', async () => {
  const saved = rendered({ users: [{ name: 'written', password: 'written' }] });
  await broker.exec(['bash', '-c', scriptText('boot-definitions.sh')], `${saved}\n`);
  await expect(broker.exec(['bash', '-c', scriptText('boot-definitions.sh')], saved.slice(0, 99))).rejects.toThrow();
  await broker.exec(['bash', '-c', 'rabbitmqctl stop_app && rabbitmqctl start_app']);
  expect(namesOf((await exported()).users)).toContain('written');
});

slow('definitions of nearly the largest size come and go', async () => {
  const queues = Array.from({ length: 100 }, (_, i) => ({ name: `q${i}` }));
  const bindings = Array.from({ length: 6500 }, (_, i) => {
    return { source: 'amq.direct', destination: `q${i % 100}`, routing_key: `${i}` };
  });
  for (const wanted of [{ queues, bindings }, { queues: [...queues, { name: 'one more' }], bindings }, { queues }]) {
    const started = Date.now();
    await apply(wanted);
    note(`${Math.round(current.length / 1024)} KiB applied in ${(Date.now() - started) / 1000} s`);
    expect((await exported()).bindings).toHaveLength(wanted.bindings?.length ?? 0);
  }
});
