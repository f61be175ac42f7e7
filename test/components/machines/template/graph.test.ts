import * as eksd from '../../../../components';
import { startTestProxmox } from '../../../lab/proxmox/fixture';
import { declare } from '../../../support/program';
import { example } from '../../../support/stack';

let lab;
beforeAll(async () => {
  lab = await startTestProxmox();
  await lab.control.allowImport('local');
});
afterAll(() => lab.close());

const PLACE = { firstAddress: '192.168.30.90', firstVmId: 9050 };
const BUILD = 'TemplateBuild template-pve-01-thick';

function declared(customize?: object, { release = '1-36-7', vip = '192.168.30.50', mirrors = {} } = {}) {
  const { network, pools, ...config } = example('dev');
  return declare(() => {
    const access = { endpoint: lab.endpoint, insecure: true, apiToken: lab.token };
    const proxmox = new eksd.ProxmoxConnection('proxmox', { ...config.proxmox, ...access });
    const preload = eksd.eksDistroPreload({ release, vip, mirrors });
    const thick = { customize: customize && { ...PLACE, ...customize }, network, mirrors, preload };
    const template = new eksd.ProxmoxTemplate('template', { ...thick, proxmox });
    const pool = new eksd.VmPool('worker', { ...pools.worker, network, template, ssh: new eksd.SshAccess('ssh') });
    pool.nodes[0].restart.declare('worker-01', {});
  });
}

test('a node is cloned from the thick template once it is built, and an existing one is not restarted for it', async () => {
  const [thin, thick] = [await declared(), await declared({ guestAgent: true })];
  const added = [...thick.keys()].filter((label) => !thin.has(label));
  expect(added.sort()).toEqual([BUILD, 'VmClaim template-pve-01-thick']);
  expect(thick.get(BUILD).secretInputs.sort()).toEqual(['access', 'builder', 'steps']);

  const { inputs, dependencies, request } = thick.get('VmLegacy worker-01');
  expect(inputs).toMatchObject({ clone: { vmId: 9050 }, agent: { enabled: true } });
  expect(dependencies).toContain(BUILD);
  expect(request.ignorechangesList).toEqual(expect.arrayContaining(['clone', 'agent']));
  const revision = (resources) => resources.get('VmRestart worker-01').inputs.revision;
  expect(revision(thick)).toBe(revision(thin));
});

test('the hash follows what the template holds, and not where it comes from', async () => {
  const hash = async (...args: Parameters<typeof declared>) => (await declared(...args)).get(BUILD).inputs.content;
  const first = await hash({ preload: true });
  const elsewhere = { vip: '192.168.30.49', mirrors: { apt: 'https://mirror.example.net' } };
  expect(await hash({ preload: true, firstAddress: '192.168.30.91' }, elsewhere)).toBe(first);
  expect(await hash({ preload: true }, { release: '1-36-8' })).not.toBe(first);
});
