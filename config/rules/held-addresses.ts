// The machines that a stack file names by their address. A VM or the VIP that took such an address would cut them off.
import { heldAt, heldAtUrl, heldInNetwork, onePerAddress } from '../../components/machines/section';
import type { Mirror } from '../../lib/mirrors/settings';
import type { Allocation } from '../../lib/schema/problems';
import { applyRule } from '../../lib/schema/read';
import type { Stack } from '../schema';

type Reader = (stack: Stack) => Allocation[];

/** A service that the stack calls. */
interface Service {
  readonly url?: string;
  readonly holder: string;
  readonly path: string;
  /** True if a cluster can come up without it, and so may well run it. */
  readonly mayRunInCluster?: true;
}

const mirrorsOf = (mirror: Mirror, path: string): Service[] =>
  (typeof mirror === 'object' ? Object.values(mirror) : [mirror]).map((url) => ({ url, holder: 'a mirror', path }));

const MACHINES: readonly Reader[] = [
  ({ network }) => heldInNetwork(network, 'network'),
  ({ pools }) =>
    Object.keys(pools).flatMap((name) =>
      applyRule(() => heldInNetwork(pools[name]?.network ?? {}, `pools.${name}.network`), pools),
    ),
  ({ proxmox }) => heldAtUrl(proxmox.endpoint, 'Proxmox', 'proxmox.endpoint'),
  ({ storage }) => heldAtUrl(storage?.proxmoxCsi?.endpoint, 'Proxmox', 'storage.proxmoxCsi.endpoint'),
  ({ ssh }) => heldAt(ssh.bastion?.host, 'the bastion', 'ssh.bastion.host'),
  ({ cluster: { endpoint, vip } }) =>
    endpoint?.host === vip ? [] : heldAt(endpoint?.host, "the API's load balancer", 'cluster.endpoint'),
];

const SERVICES: readonly ((stack: Stack) => Service[])[] = [
  ({ mirrors }) => [{ url: mirrors.proxy?.url, holder: 'the proxy', path: 'mirrors.proxy.url' }],
  ({ mirrors }) => mirrorsOf(mirrors.artifacts, 'mirrors.artifacts'),
  ({ mirrors }) => mirrorsOf(mirrors.apt, 'mirrors.apt'),
  ({ mirrors }) => mirrorsOf(mirrors.charts, 'mirrors.charts'),
  ({ template: { image } }) =>
    typeof image === 'object' ? [{ url: image.url, holder: "the image's server", path: 'template.image.url' }] : [],
  ({ vault }) => [{ url: vault?.address, holder: 'Vault', path: 'vault.address' }],
  ({ cluster }) =>
    'backup' in cluster
      ? [{ url: cluster.backup?.s3?.endpoint, holder: 'S3', path: 'cluster.backup.s3.endpoint' }]
      : [],
  ({ rancher }) => [{ url: rancher?.url, holder: 'Rancher', path: 'rancher.url', mayRunInCluster: true }],
  ({ mirrors }) =>
    Object.entries(mirrors.registries).map(([name, { url }]) => ({
      url: url ?? `https://${name}`,
      holder: 'a registry',
      path: `mirrors.registries.${name}`,
      mayRunInCluster: true,
    })),
];

const isOnNodePort = ({ url = '' }: Service): boolean => {
  const port = Number(URL.parse(url)?.port);
  return port >= 30000 && port <= 32767;
};

const servicesOf = (stack: Stack): (Service & Allocation)[] =>
  SERVICES.flatMap((read) => applyRule(read, stack)).flatMap((service) =>
    heldAtUrl(service.url, service.holder, service.path).map((held) => ({ ...service, ...held })),
  );

/** `own` has the addresses of the nodes and the VIP. A service there may be one that this very cluster runs. */
export function heldAddresses(stack: Stack, own: ReadonlySet<unknown>): Allocation[] {
  const isInCluster = (service: Service & Allocation): boolean =>
    own.has(service.value) && (service.mayRunInCluster ?? isOnNodePort(service));
  const services = servicesOf(stack).filter((service) => !isInCluster(service));
  return onePerAddress([...MACHINES.flatMap((read) => applyRule(read, stack)), ...services]);
}

/** The services that are taken to run in this cluster, although only the user can know that they do. */
export const presumedInCluster = (stack: Stack, own: ReadonlySet<unknown>): Allocation[] =>
  servicesOf(stack).filter((service) => own.has(service.value) && service.mayRunInCluster && !isOnNodePort(service));
