import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ProxmoxConnection } from '../../components/machines/connection';
import { vmReservation } from '../../components/machines/connection/vm-reservation';
import { checkStack } from '../../config/stack';
import { ProxmoxApi } from '../../lib/proxmox/api';
import { pluginTrust, portablePath, trustProblems } from '../../lib/proxmox/trust';
import { inProject } from '../../lib/schema/project';
import { emptyFolder } from '../automation/fixture';
import { startTestProxmox, type TestProxmox, throwawayCertificate } from '../lab/proxmox/fixture';
import { declare } from '../support/program';
import { example, problemsOf } from '../support/stack';

let pve: TestProxmox;
let dir: string;

beforeAll(async () => (pve = await startTestProxmox()));
afterAll(() => pve.close());
beforeEach(() => mkdirSync(join((dir = emptyFolder()), 'certs')));

const save = (text: string | Buffer) => writeFileSync(join(dir, 'certs/ca.pem'), text);
const accessWith = (caFile?: string) => ({
  key: '',
  endpoint: pve.endpoint,
  insecure: false,
  apiToken: pve.token,
  caFile,
});
const listVms = (caFile?: string) => inProject(dir, () => new ProxmoxApi(accessWith(caFile))).listVms();

test('the client trusts the file, and says what to do without it or with another CA', async () => {
  save(pve.ca.replaceAll('\n', '\r\n'));
  expect(await listVms('certs/ca.pem')).toEqual([]);
  await expect(listVms()).rejects.toThrow(/copy \/etc\/pve\/pve-root-ca.pem .* set proxmox.caFile/);
  save((await throwawayCertificate()).cert);
  await expect(listVms('certs/ca.pem')).rejects.toThrow("No CA in certs/ca.pem signed Proxmox's certificate");
});

test('a delete trusts what the file holds by then, and never the public CAs in its place', async () => {
  const destroy = () => vmReservation.delete({ access: accessWith(join(dir, 'certs/ca.pem')), vmId: 401 }, 'id');
  save((await throwawayCertificate()).cert);
  await expect(destroy()).rejects.toThrow('No CA in');
  save('');
  await expect(destroy()).rejects.toThrow(/Can't read Proxmox's CA in .*holds no certificate/);
  rmSync(join(dir, 'certs/ca.pem'));
  await expect(destroy()).rejects.toThrow(/Can't read Proxmox's CA in .*ENOENT.*put a copy/);
  save(pve.ca);
  await expect(destroy()).resolves.toBeUndefined();
});

test.each([
  ['a clean file', (ca) => ca, false, undefined],
  ['a bundle with comments', (ca) => `# ours\r\n${ca}\n${ca}`, false, undefined],
  ['insecure beside it', (ca) => ca, true, /remove insecure/],
  ['a key', () => '-----BEGIN PRIVATE KEY-----\n', false, /holds no readable certificate; use a copy/],
  ['a cut-off certificate', (ca) => ca.replace(/\n.*\n/, '\n'), false, /holds no readable certificate/],
  ['a byte order mark', (ca) => `\uFEFF${ca}`, false, /byte order mark/],
])('the rule on %s', (_, textFrom, insecure, expected) => {
  save(textFrom(pve.ca));
  const problems = inProject(dir, () => [...trustProblems({ caFile: 'certs/ca.pem', insecure })]);
  expect(problems).toEqual(expected ? [{ path: 'caFile', message: expect.stringMatching(expected) }] : []);
});

test('a path in the project is saved alike however it is spelt', () => {
  const spellings = ['certs/ca.pem', './certs//ca.pem', join(dir, 'certs/ca.pem')];
  expect(new Set(inProject(dir, () => spellings.map(portablePath)))).toEqual(new Set(['certs/ca.pem']));
  expect(inProject(dir, () => ['/etc/ca.pem', '../ca.pem'].map(portablePath))).toEqual(['/etc/ca.pem', '../ca.pem']);
});

test("the plugin is given the file's folder and still verifies; without the key it is given nothing", async () => {
  save(pve.ca);
  delete process.env.SSL_CERT_DIR;
  const providerWith = async (trust: object) => {
    const args = { endpoint: pve.endpoint, apiToken: pve.token, hosts: ['pve-01'], datastore: 'local-lvm', ...trust };
    return (await declare(() => new ProxmoxConnection('pve', args))).get('proxmoxve pve');
  };
  const { inputs, request } = await providerWith({ caFile: join(dir, 'certs/ca.pem') });
  expect(inputs.insecure).toBe('false');
  expect(request.envvarmappingsMap).toContainEqual(['HOME', `SSL_CERT_DIR=${join(dir, 'certs')}:`]);
  expect((await providerWith({ insecure: true })).request.envvarmappingsMap).toEqual([]);
});

test("where SSL_CERT_DIR is set, the shell's directory takes its place, or else the remedy is named", () => {
  const trust = (env: object) => inProject(dir, () => pluginTrust('certs/ca.pem', env as never));
  expect(trust({ SSL_CERT_DIR: `/etc/ssl/certs:${dir}/certs/` })).toEqual(trust({}));
  expect(trust({ SSL_CERT_DIR: '/', PWD: join(dir, 'certs') })).toEqual({ envVarMappings: { PWD: 'SSL_CERT_DIR' } });
  expect(trust({ SSL_CERT_DIR: '/', PWD: dir }).warning).toContain(`add the folder ${join(dir, 'certs')}`);
});

test("a stack file is checked by the rule, and its CA is the CSI plugin's default", () => {
  save(pve.ca);
  const check = (proxmox: object, csi: object) => {
    const stack = { ...example('dev'), proxmoxCsiToken: true };
    Object.assign(stack.proxmox, { caFile: 'certs/ca.pem', insecure: false, ...proxmox });
    stack.storage = { type: 'proxmox-csi', proxmoxCsi: { datastore: 'local-lvm', ...csi } };
    return inProject(dir, () => checkStack('The test', stack)).storage.options as any;
  };
  expect([check({}, {}).caFile, check({}, { insecure: true }).caFile]).toEqual(['certs/ca.pem', undefined]);
  expect(problemsOf(() => check({ insecure: true }, {}))).toEqual([
    expect.stringMatching(/^proxmox.caFile: .*insecure/),
  ]);
});
