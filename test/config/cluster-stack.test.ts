import * as pulumi from '@pulumi/pulumi';
import { readStackConfig } from '../../config';

test.each([
  ['site', 'acme/proxmox-eksd/site'],
  ['other/site', 'other/proxmox-eksd/site'],
  ['other/clusters/site', 'other/clusters/site'],
])('clusterStack %s is asked for as %s, the only form that Pulumi Cloud takes', async (typed, whole) => {
  await pulumi.runtime.setMocks({} as pulumi.runtime.Mocks, 'proxmox-eksd', 'test', true, 'acme');
  pulumi.runtime.setAllConfig({ 'proxmox-eksd:clusterStack': typed, 'proxmox-eksd:rabbitmq': '{}' });
  expect(readStackConfig().clusterStack).toBe(whole);
});
