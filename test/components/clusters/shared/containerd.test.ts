import { revisionOf } from '../../../../components/clusters/eks-distro/revision';
import {
  hostsFiles,
  logins,
  mirrorsRevision,
  proxyEnvironment,
} from '../../../../components/clusters/shared/containerd';
import { clusterSettings, plainNode } from '../../../support/stack';
import { NO_PASSWORDS } from '../eks-distro/fixture';

describe('mirrors on one host', () => {
  function filesFor(entries) {
    const byName = (pick) => Object.fromEntries(entries.map((entry) => [entry[0], pick(entry)]));
    const registries = byName(([, path, username]) => ({ url: path && `https://h.example${path}`, username }));
    const passwords = { registries: byName(([, , , password]) => password), proxy: '' };
    return {
      config: logins({ registries }, passwords).join('\n'),
      hosts: hostsFiles({ registries }, passwords),
      revision: mirrorsRevision({ registries }, passwords),
    };
  }
  const loginsIn = (text) => [...text.matchAll(/"Basic (.+)"/g)].map(([, login]) => atob(login));

  test('with one login keep the files and the revision that running nodes have', () => {
    const { config, hosts, revision } = filesFor([
      ['docker.io', '/hub', 'robot', 'a'],
      ['quay.io', '/v2/quay', 'robot', 'a'],
    ]);
    expect(config).toBe(
      '[plugins."io.containerd.grpc.v1.cri".registry.configs."h.example".auth]\nusername = "robot"\npassword = "a"',
    );
    expect(hosts['docker.io']).toBe(
      'server = "https://h.example/v2/hub"\noverride_path = true\n[host."https://h.example/v2/hub"]\noverride_path = true\n',
    );
    expect(revision).toEqual({});
  });

  test.each([
    ['user names', 'other', 'a'],
    ['passwords', 'robot', 'b'],
  ])('with different %s each send their own login, and the nodes roll to get them', (_what, username, password) => {
    const { config, hosts, revision } = filesFor([
      ['docker.io', '/hub', 'robot', 'a'],
      ['quay.io', '/quay', username, password],
    ]);
    expect(config).toBe('');
    expect(loginsIn(hosts['docker.io'])).toEqual(Array(2).fill('robot:a'));
    expect(loginsIn(hosts['quay.io'])).toEqual(Array(2).fill(`${username}:${password}`));
    expect(revision).not.toEqual({});
  });

  test("leave the host's own login to the images that name the host", () => {
    const { config, hosts } = filesFor([
      ['h.example', undefined, 'team', 'a'],
      ['docker.io', '/hub', 'robot', 'b'],
    ]);
    expect(config).toContain('"h.example".auth]\nusername = "team"');
    expect(loginsIn(hosts['docker.io'])).toContain('robot:b');
  });

  test("in Nexus's form roll the nodes that have a wrong path for them", () => {
    expect(filesFor([['docker.io', '/repository/hub']]).revision).not.toEqual({});
  });
});

describe("the proxy's exceptions", () => {
  const mirrors = { proxy: { url: 'http://proxy.example:3128', noProxy: '*.corp.example' } };
  const settings = (more) => clusterSettings({ mirrors, cni: 'none', ...more });
  const exceptions = (more = {}) => proxyEnvironment(settings(more), NO_PASSWORDS)[2].split(',');
  const added = (more) => exceptions(more).filter((entry) => !exceptions().includes(entry));
  const cp = plainNode('cp', 101, 'control-plane');

  test('are what running nodes have, also when the VIP gets a name', () => {
    expect(exceptions({ endpoint: 'api.example.net' }).join()).toBe(
      'no_proxy=localhost,127.0.0.1,.svc,.cluster.local,192.168.30.100,192.168.30.0/24,10.244.0.0/16,10.96.0.0/12,*.corp.example',
    );
  });

  test("cover a load balancer's name", () => {
    expect(added({ vip: undefined, endpoint: 'api.example.net:443' })).toEqual(['api.example.net']);
  });

  test("cover a dual-stack cluster's IPv6 ranges", () => {
    const nodes = [{ ...cp, ipv6Address: '2001:db8:30::65', ipv6Subnet: '2001:db8:30::/64' }];
    expect(added({ nodes })).toEqual(['2001:db8:30::/64', 'fd00:10:244::/48', 'fd00:10:96::/112']);
  });

  test("cover another pool's subnet, which rolls no node", () => {
    const nodes = [cp, { ...plainNode('edge', 11, 'worker'), address: '192.168.40.11', subnet: '192.168.40.0/24' }];
    expect(added({ nodes })).toEqual(['192.168.40.0/24']);
    const revision = (more) => revisionOf(settings(more), false, '', NO_PASSWORDS);
    expect(revision({ nodes })).toBe(revision({}));
  });
});
