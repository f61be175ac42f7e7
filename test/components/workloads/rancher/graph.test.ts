import { ExistingCluster, RancherImport } from '../../../../components';
import { checkStack } from '../../../../config';
import { ancestors, declare } from '../../../support/program';
import { example, KUBECONFIG, problemsOf } from '../../../support/stack';

test('the steps keep their names and order, and all that holds a token is secret', async () => {
  const declared = await declare(() => {
    const cluster = new ExistingCluster('cluster', { kubeconfig: KUBECONFIG });
    const agentEnv = { HTTPS_PROXY: 'http://me:planted@proxy', NO_PROXY: '.svc' };
    new RancherImport('rancher', {
      cluster,
      url: 'https://rancher.invalid',
      name: 'prod',
      token: 'a:planted',
      agentEnv,
    });
  });
  const steps = ['Claim', 'Leftovers', 'Cluster', 'Agent'].map((kind) => `Rancher${kind} rancher`);
  for (const [index, label] of steps.entries()) {
    const { urn, inputs, secretInputs } = declared.get(label);
    expect(urn).toContain('::proxmox-eksd:index:RancherImport$pulumi-nodejs:dynamic/proxmox-eksd:Rancher');
    expect([...ancestors(declared, label)].filter((other) => other.startsWith('Rancher')).sort()).toEqual(
      steps.slice(0, index).sort(),
    );
    expect(Object.keys(inputs).filter((key) => JSON.stringify(inputs[key])?.includes('planted'))).toEqual(secretInputs);
  }
});

test("a stack's section takes the cluster's name, and a URL as it is copied from the browser", () => {
  const rancher = { URL: ' https://Rancher.example.net/dashboard/home ' };
  expect(checkStack('test', { ...example(), rancher }).rancher).toMatchObject({ name: 'eksd-prod' });
});

test('every problem of the section is reported at once', () => {
  const rancher = { url: 'http://me:planted@rancher', caFile: 'README.md', agentEnv: { https_proxy: 'http://proxy' } };
  expect(problemsOf(() => checkStack('test', { clusterStack: 'site', rancher }))).toEqual([
    'rancher.url: is not valid; use a URL that starts with https:// and holds no password',
    expect.stringMatching(/^rancher.caFile: holds no readable certificate/),
    expect.stringMatching(/^rancher.agentEnv: .*add NO_PROXY/),
    expect.stringMatching(/^rancher.name: is missing/),
  ]);
});
