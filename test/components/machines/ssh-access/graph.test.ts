import * as eksd from '../../../../components';
import { startTestProxmox } from '../../../lab/proxmox/fixture';
import { declare } from '../../../support/program';
import { example } from '../../../support/stack';

const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl';
const OTHER = KEY.replace('OMqq', 'OMqr');

let pve: Awaited<ReturnType<typeof startTestProxmox>>;
beforeAll(async () => {
  pve = await startTestProxmox();
  await pve.control.allowImport('local');
});
afterAll(() => pve.close());

test('a key with options reaches the node through the guest script alone, and only with them', async () => {
  const restricted = `from="192.0.2.0/24" ${KEY}`;
  const { proxmox: site, network, pools } = example();
  const access = { endpoint: pve.endpoint, insecure: true, apiToken: pve.token };
  const declared = await declare(() => {
    const proxmox = new eksd.ProxmoxConnection('proxmox', { ...site, ...access });
    const template = new eksd.ProxmoxTemplate('template', { network, proxmox });
    const ssh = new eksd.SshAccess('ssh', { authorizedKeys: [`${KEY}\r\n${OTHER}`] });
    new eksd.VmPool('worker', { ...pools.worker, network, template, ssh, authorizedKeys: [restricted] });
  });
  const { keys } = declared.get('VmLegacy worker-01').inputs.initialization.userAccount;
  expect(keys.slice(1)).toEqual([OTHER]);
  const { stdin } = declared.get('Command worker-01-guest').inputs;
  expect(stdin.value ?? stdin).toContain(`KEYS=('${keys[0]}' '${OTHER}' '${restricted}')`);
});
