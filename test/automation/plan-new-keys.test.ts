import { makePlan } from '../../automation/plan';
import { componentType, stepType } from '../../lib/contracts/names';
import { preview, settled } from './plan-engine';
import { planOf } from './plan-previews';

test("a rotation tells of the AWS issuer's keys in one line, and is no destructive change", async () => {
  const edits = { proxmoxHa: null, 'network.searchDomain': null, 'pools.gpu.pciDevices': null };
  const stack = await settled('options', { ...edits, 'rabbitmq.service.management': true }, /ProxmoxHa/);
  const { outcome, other } = planOf(await preview(stack, { 'cluster.rotateCa': 1 }));
  expect(outcome).toBe('change');
  expect(other.filter((line) => !line.startsWith('Cluster'))).toEqual([
    expect.stringMatching(/^AWS.*: publishes the new service account key before the cluster signs with it/),
  ]);
});

test("a workload stack's new kubeconfig is one line, although its steps' events don't say what changes", () => {
  const inputs = { kubeconfig: { '4dabf18193072939515e22adb298388d': '1b47061264138c4ac30d75fd1eb44270' }, grants: [] };
  function updated(component: any, name: string, type: string, diffs?: string[]): any[] {
    const parent = `urn:pulumi:test::proxmox-eksd::${componentType(component)}::${name}`;
    const child = {
      type,
      urn: parent.replace(/::\w+$/, `$${type}$&`),
      old: { parent, inputs },
      new: { parent, inputs },
    };
    const owner = { op: 'same', type: componentType(component), urn: parent, old: {}, new: {} };
    return [owner, { op: 'update', ...child, diffs }].map((metadata) => ({ resourcePreEvent: { metadata } }));
  }
  const steps = [
    ...updated('ClusterAccess', 'access', stepType('AccessAccounts')),
    ...updated('RancherImport', 'rancher', stepType('RancherAgent')),
    ...updated('LocalStorage', 'storage', stepType('DefaultClass')),
  ];
  const provider = updated('ExistingCluster', 'cluster', 'pulumi:providers:kubernetes', ['kubeconfig']);
  expect(makePlan({ stack: 'test', events: [...provider, ...steps] }).other).toEqual([
    'Cluster: saves its new kubeconfig, which changes no workload',
  ]);
  expect(makePlan({ stack: 'test', events: steps }).other).toHaveLength(3);
});
