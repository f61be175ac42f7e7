// After a failed run, a replaced object still awaits its deletion. Undoing the edit must not create it again.
import { spawnSync } from 'node:child_process';
import * as eksd from '../../../components';
import { digest } from '../../../lib/digest';
import { ancestors, declare, type Declared } from '../../support/program';
import { KUBECONFIG } from '../../support/stack';
import { stateOf } from './state';

const existing = () => new eksd.ExistingCluster('cluster', { kubeconfig: KUBECONFIG });
const rabbitMq = (args: object) =>
  new eksd.RabbitMqHa('mq', { cluster: existing(), storage: { className: 'gp3' }, ...args });
const local = (args: object) => new eksd.LocalStorage('storage', { cluster: existing(), ...args });
const CSI = {
  endpoint: 'https://pve.example.net:8006',
  region: 'home',
  datastore: 'local-lvm',
  apiToken: 'a@pve!b=right',
};
const csi = (args: object) => new eksd.ProxmoxCsiStorage('storage', { cluster: existing(), ...CSI, ...args });

const aliasesOf = ({ request }: Declared) => request.aliasesList.map(({ spec }) => spec?.name);

/** Runs the program once for each of `edits`, each time on the state that the run before has left. */
async function runs(program: (args: object) => unknown, edits: object[]) {
  const results = [];
  for (const args of edits) results.push(await declare(() => program(args), stateOf(results.at(-1) ?? new Map())));
  return results;
}

test.each([
  ['ConfigMap mq', 'StatefulSet mq', rabbitMq, { config: { heartbeat: 30 } }],
  ['Secret mq', 'StatefulSet mq', rabbitMq, { secretConfig: { heartbeat: '30' } }],
  ['ConfigMap storage', 'Deployment storage', local, { helperImage: 'example.net/missing:v1' }],
  ['Secret storage', 'Release storage', csi, { apiToken: 'a@pve!b=wrong' }],
])('%s keeps its name until its content changes, and never gets a name twice', async (label, user, program, edit) => {
  const results = await runs(program, [{}, {}, edit, edit, {}, {}, edit, {}]);
  const names = results.map((declared) => declared.get(label).inputs.metadata.name);
  expect(names.map((name) => names.indexOf(name))).toEqual([0, 0, 2, 2, 4, 4, 6, 7]);
  for (const [index, declared] of results.entries()) {
    expect(JSON.stringify(declared.get(user).inputs)).toContain(`"${names[index]}"`);
  }
});

test("a roll that the gate refuses has renamed none of the brokers' files", async () => {
  const declared = await declare(() => rabbitMq({}));
  for (const label of ['ConfigMap mq', 'Secret mq']) expect([...ancestors(declared, label)]).toContain('Gate mq');
});

test('a renamed class replaces no object of its driver, and the class itself goes before the new one comes', async () => {
  const [before, after] = await runs(local, [{}, { className: 'fast' }]);
  const objects = (declared) => [...declared.values()].filter(({ urn }) => urn.includes('$kubernetes:'));
  const shared = objects(after).filter(({ label }) => before.has(label));
  expect(shared.map(({ label, request }) => [label, request.deletebeforereplace])).toEqual([
    ['StorageClass storage', true],
  ]);
  expect(objects(after).flatMap(aliasesOf)).not.toContain('storage');
});

test("a class's driver that the state holds under the component's name is taken up by an alias", async () => {
  const state = stateOf(await declare(() => local({ className: 'fast' })));
  const former = Object.fromEntries(Object.entries(state).map(([urn, saved]) => [urn.replace(/-fast$/, ''), saved]));
  const declared = await declare(() => local({ className: 'fast' }), former);
  const driver = [...declared.values()].filter(({ label }) => label.endsWith('storage-fast'));
  expect(driver).toHaveLength(9);
  for (const object of driver) expect(aliasesOf(object)).toContain('storage');
  expect(new Set(declared.get('Reservation storage').inputs.objects.map(({ state }) => state))).toEqual(
    new Set(['own']),
  );
});

describe('a new broker.sh', () => {
  async function scriptAfter(edit: object) {
    const first = await declare(() => rabbitMq({ version: '4.2.5' }));
    const state = stateOf(first);
    const { data, metadata } = state[first.get('ConfigMap mq').urn].outputs;
    data['broker.sh'] = 'older';
    metadata.name = `rabbitmq-${digest(data)}`;
    const { inputs } = (await declare(() => rabbitMq({ version: '4.2.5', ...edit }), state)).get('ConfigMap mq');
    return { isNew: inputs.data['broker.sh'].includes('ulimit'), isRenamed: inputs.metadata.name !== metadata.name };
  }

  test('restarts no broker', async () => {
    expect(await scriptAfter({})).toEqual({ isNew: false, isRenamed: false });
  });

  test.each([{ config: { heartbeat: 30 } }, { plugins: ['mqtt'] }, { version: '4.3.0' }])(
    'comes with %j',
    async (edit) => {
      expect(await scriptAfter(edit)).toEqual({ isNew: true, isRenamed: true });
    },
  );

  test('raises the limit of open files as far as it may', () => {
    const script = require.resolve('../../../components/workloads/rabbitmq/scripts/broker.sh');
    const names = ['POD', 'PEER_DOMAIN', 'REPLICAS', 'AMQP_PORT', 'STOP_SECONDS', 'RABBITMQ_NODENAME'];
    const env = { ...process.env, ...Object.fromEntries(names.map((name) => [name, '1'])) };
    // The first command that a broker runs reports the limit instead.
    const run = 'ulimit -Sn 256; ulimit -Hn 2048; install() { ulimit -Sn; exit; }; source "$0" start';
    expect(spawnSync('bash', ['-c', run, script], { env, encoding: 'utf8' }).stdout).toBe('2048\n');
  });
});
