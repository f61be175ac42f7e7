import { isIPv6 } from 'node:net';
import { waitFor } from '../../../lib/retry';
import type { Cluster } from './cluster';

const labels = { app: 'mesh' };

const urlOf = (address: string, port: number) => `http://${isIPv6(address) ? `[${address}]` : address}:${port}`;

/**
 * Runs a pod on every node. Checks that each pod reaches every other one at each of its addresses, and that it reaches
 * every pod through each address of a Service. Returns those addresses.
 */
export async function expectFullMesh(cluster: Cluster) {
  const container = {
    name: 'mesh',
    image: 'busybox:stable',
    command: ['sh', '-c', 'mkdir /www && hostname > /www/index.html && exec httpd -f -p 8080 -h /www'],
    readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
  };
  const spec = { containers: [container], tolerations: [{ operator: 'Exists' }], terminationGracePeriodSeconds: 1 };
  const metadata = { name: 'mesh' };
  await cluster.apply(
    {
      apiVersion: 'apps/v1',
      kind: 'DaemonSet',
      metadata,
      spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
    },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: labels, ipFamilyPolicy: 'PreferDualStack', ports: [{ port: 80, targetPort: 8080 }] },
    },
  );
  const nodes = Object.keys(await cluster.nodes()).sort();
  const pods = await waitFor('a ready pod on every node', 120, async () => {
    const { items } = await cluster.get('pods --selector app=mesh');
    const placed = items.map((pod) => pod.status.containerStatuses?.[0].ready && pod.spec.nodeName);
    expect(placed.sort()).toEqual(nodes);
    return items.map((pod) => ({ name: pod.metadata.name, addresses: pod.status.podIPs.map(({ ip }) => ip) }));
  });
  const service: string[] = (await cluster.get('service mesh')).spec.clusterIPs;

  const call = (from: string, url: string, times = 1) =>
    cluster.kubectl(`exec ${from} -- wget -T 3 -qO- ${Array(times).fill(url).join(' ')}`);
  for (const { name } of pods) {
    for (const other of pods.filter((pod) => pod.name !== name)) {
      for (const url of other.addresses.map((address) => urlOf(address, 8080))) {
        expect(await waitFor(`${name} to reach ${url}`, 60, () => call(name, url))).toBe(other.name);
      }
    }
    for (const url of [...service, 'mesh'].map((address) => urlOf(address, 80))) {
      await waitFor(`${name} to reach every pod through ${url}`, 60, async () =>
        expect(new Set((await call(name, url, 30)).split('\n'))).toEqual(new Set(pods.map((pod) => pod.name))),
      );
    }
  }
  return { pods: pods.map(({ addresses }) => addresses), service };
}
