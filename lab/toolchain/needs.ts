import { parse } from 'yaml';
import { DEFAULT_RABBITMQ } from '../mirror/rabbitmq/recipes';

type Section = Readonly<Record<string, string | number | boolean | undefined>>;

/** A key with nothing after it is an empty section. */
export function sectionOf(stackFileText: string, name: string): Section | undefined {
  const file = parse(stackFileText, { logLevel: 'silent' }) as { config?: Record<string, Section | null> } | null;
  const section = file?.config?.[`proxmox-eksd:${name}`];
  return section === undefined ? undefined : section || {};
}

const choice = (value: Section[string], fallback: string): string => `${value || fallback}`.trim().toLowerCase();

export const isMicroK8s = (cluster?: Section): boolean => choice(cluster?.distribution, '') === 'microk8s';

const hasAny = (text: string, ...sections: string[]): boolean => sections.some((name) => sectionOf(text, name));

const hasCilium = (cluster?: Section): boolean =>
  cluster !== undefined && !isMicroK8s(cluster) && !['routed', 'none'].includes(choice(cluster.cni, 'cilium'));

/**
 * The kubernetes plugin takes longest to build. A cluster doesn't need it if it has no workloads and its pod network is
 * not a Helm chart.
 */
export function needsKubernetesPlugin(stackFileText: string): boolean {
  const cluster = sectionOf(stackFileText, 'cluster');
  const hasWorkloads = hasAny(stackFileText, 'rabbitmq', 'storage', 'operators', 'charts', 'addons', 'access');
  return hasCilium(cluster) || hasWorkloads || (!cluster && needsRancherAgent(stackFileText));
}

export const needsRancherAgent = (stackFileText: string): boolean => sectionOf(stackFileText, 'rancher') !== undefined;

export function needsLocalProvisioner(stackFileText: string): boolean {
  const type = choice(sectionOf(stackFileText, 'storage')?.type, 'local');
  return hasAny(stackFileText, 'rabbitmq', 'storage') && type === 'local';
}

/** Returns the minor version of MicroK8s, such as `1.34`, if the stack uses MicroK8s. */
export function neededMicroK8s(stackFileText: string): string | undefined {
  const cluster = sectionOf(stackFileText, 'cluster');
  return isMicroK8s(cluster) ? /1\.\d+/.exec(`${cluster?.channel}`)?.[0] : undefined;
}

/** Returns the version of RabbitMQ, if the stack has RabbitMQ. */
export function neededRabbitMq(stackFileText: string): string | undefined {
  const rabbitMq = sectionOf(stackFileText, 'rabbitmq');
  return rabbitMq && choice(rabbitMq.version, DEFAULT_RABBITMQ).replace(/^v/, '');
}

/** Returns the keys of the add-ons that run pods of their own. Cilium hands out LoadBalancer addresses by itself. */
export function neededAddons(stackFileText: string): string[] {
  const keys = Object.entries(sectionOf(stackFileText, 'addons') ?? {}).flatMap(([key, on]) =>
    on === false ? [] : key,
  );
  return hasCilium(sectionOf(stackFileText, 'cluster')) ? keys.filter((key) => key !== 'loadBalancer') : keys;
}
