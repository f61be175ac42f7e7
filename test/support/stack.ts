import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { SettingsError } from '../../lib/schema/problems';
import { readArgs } from '../../components/clusters/eks-distro/args';

export const PROPERTY = { seed: 20261225, numRuns: 200 };

/** The sections of a stack file's text. */
export function sectionsOf(text: string): any {
  return Object.fromEntries(Object.entries(parse(text).config).map(([key, value]) => [key.split(':')[1], value]));
}

const examples = {};
export const example = (name = 'prod') =>
  structuredClone((examples[name] ??= sectionsOf(readFileSync(`Pulumi.${name}.yaml`, 'utf8'))));

/** The problems that `attempt` is refused for, as `path: message`. */
export function problemsOf(attempt: () => unknown): string[] {
  try {
    attempt();
  } catch (error) {
    if (error instanceof SettingsError) return error.problems.map(({ path, message }) => `${path}: ${message}`);
    throw error;
  }
  return [];
}

export const plainNode = (name: string, host: number, role: any = 'worker', more = {}): any => ({
  name,
  role,
  address: `192.168.30.${host}`,
  connection: { host: '127.0.0.1', user: 'ops', privateKey: 'key' },
  ...more,
});

export const clusterArgs = (more = {}): any => ({
  release: '1-36-7',
  vip: '192.168.30.100',
  nodeSubnet: '192.168.30.0/24',
  nodes: [plainNode('cp', 101, 'control-plane'), plainNode('worker', 111)],
  ...more,
});

export const clusterSettings = (more = {}) => readArgs('test', clusterArgs(more));

export const KUBECONFIG = `current-context: test
contexts: [{ name: test, context: { cluster: test, user: test } }]
clusters: [{ name: test, cluster: { server: 'https://127.0.0.1:6443', certificate-authority-data: Y2E= } }]
users: [{ name: test, user: { token: planted } }]
`;
