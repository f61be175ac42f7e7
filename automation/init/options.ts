// What the user has said: in flags, in a file to start from, and in the config that Pulumi.yaml gives every stack.
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import deepmerge from 'deepmerge';
import { z } from 'zod';
import { configOf, withInherited } from '../../config/stack-file';
import { mappingOf, valuesOf } from '../../config/yaml';
import { MAX_NODES } from '../../lib/contracts/node';
import { parseRange } from '../../lib/net';
import { bridge, datastoreId, hostList, proxmoxSchema, resourcePoolId } from '../../lib/proxmox/settings';
import { trustProblems } from '../../lib/proxmox/trust';
import { address, existingFile, integer, parsed, subnet } from '../../lib/schema/fields';
import { isMapping } from '../../lib/schema/normalize';
import { type Problem, SettingsError } from '../../lib/schema/problems';
import { readSettings } from '../../lib/schema/read';
import { ConfigError } from '../client/errors';
import type { Project } from '../client/project';
import { sectionsOf } from '../stack-file/config';
import { parseYaml, textOf } from '../stack-file/yaml-file';

export type Sections = Record<string, unknown>;

export const addressRange = parsed(parseRange, 'a range such as 192.168.30.200-192.168.30.229');

const optionsSchema = z.object({
  endpoint: proxmoxSchema.shape.endpoint.optional(),
  caFile: existingFile.optional(),
  insecure: z.boolean().default(false),
  hosts: hostList.optional(),
  datastore: datastoreId.optional(),
  imageDatastore: datastoreId.optional(),
  resourcePool: resourcePoolId.optional(),
  bridge: bridge.optional(),
  vlan: integer(1, 4094).optional(),
  subnet: subnet.optional(),
  gateway: address.optional(),
  dns: z.array(z.string()).optional(),
  addresses: addressRange.optional(),
  controlPlanes: integer(1, 9).optional(),
  workers: integer(0, MAX_NODES).optional(),
});

export type Options = z.output<typeof optionsSchema>;
export type OptionName = keyof Options;
export type Flags = Partial<Record<OptionName, unknown>> & { readonly from?: string };

/** The key of the stack file that each option sets. */
const KEYS: Record<Exclude<OptionName, 'addresses'>, string> = {
  endpoint: 'proxmox.endpoint',
  caFile: 'proxmox.caFile',
  insecure: 'proxmox.insecure',
  hosts: 'proxmox.hosts',
  datastore: 'proxmox.datastore',
  imageDatastore: 'proxmox.imageDatastore',
  resourcePool: 'proxmox.resourcePool',
  bridge: 'network.bridge',
  vlan: 'network.vlan',
  subnet: 'network.subnet',
  gateway: 'network.gateway',
  dns: 'network.dns',
  controlPlanes: 'pools.cp.count',
  workers: 'pools.worker.count',
};

const ALLOCATED = ['cluster.vip', 'template.vmId'].concat(
  ['cp', 'worker'].flatMap((pool) => [`pools.${pool}.firstAddress`, `pools.${pool}.firstVmId`]),
);

export const flagOf = (name: string): string => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

export const valueAt = (sections: unknown, path: string): unknown =>
  path.split('.').reduce((value, key) => (isMapping(value) ? value[key] : undefined), sections);

/** Later layers win, and a list replaces a list. */
export const merged = (...layers: Sections[]): Sections =>
  deepmerge.all<Sections>(layers, { arrayMerge: (_, own: unknown[]) => own });

/**
 * Reads a stack file's sections, with those that it inherits from Pulumi.yaml. A file to start from may also have them
 * without `config:` around them.
 */
export function readSections(project: Project, file?: string): Sections {
  const written = file ? parseYaml(file, textOf(readFileSync(file))).written : mappingOf();
  const own = written.has('config') ? configOf(written) : written;
  return sectionsOf(project, valuesOf(withInherited(project.name, project.config, own)));
}

export interface Given {
  readonly options: Options;
  /** The settings of Pulumi.yaml and of the file to start from. */
  readonly sections: Sections;
}

/** Throws one error with every problem. `caFile` comes back as an absolute path. */
export function readGiven(project: Project, { from, ...flags }: Flags): Given {
  const hasFile = from !== undefined && existingFile.safeParse(resolve(from)).success;
  const sections = readSections(project, hasFile ? resolve(from) : undefined);
  const fileProblems = (): Problem[] =>
    (from !== undefined && !hasFile
      ? ['names no file; check the path']
      : hasFile
        ? startingProblems(sections)
        : []
    ).map((message) => ({
      path: 'from',
      message,
    }));
  const input: Sections = Object.fromEntries(
    Object.entries(KEYS).map(([name, key]) => [name, flags[name as OptionName] ?? valueAt(sections, key)]),
  );
  // A flag's path starts at the current directory, and a setting's at the project.
  if (typeof input.caFile === 'string') input.caFile = resolve(flags.caFile ? '.' : project.dir, input.caFile);
  try {
    const rules = [trustProblems, networkProblems, fileProblems];
    return { sections, options: readSettings('', optionsSchema, { ...input, addresses: flags.addresses }, rules) };
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    const problems = error.problems.map(({ path, message }) => ({ path: flagOf(path), message }));
    throw new ConfigError('The request', problems);
  }
}

function* networkProblems({ subnet, gateway }: Options): Iterable<Problem> {
  if (subnet && gateway && !subnet.hasHost(gateway)) {
    yield { path: 'gateway', message: `is not in ${subnet.toString()}; give the router's address in that subnet` };
  }
}

function startingProblems(sections: Sections): string[] {
  const pools = Object.keys(isMapping(sections.pools) ? sections.pools : {});
  return [
    ...ALLOCATED.filter((key) => valueAt(sections, key) !== undefined).map(
      (key) => `sets ${key}, which init chooses; remove it there`,
    ),
    ...pools
      .filter((pool) => pool !== 'cp' && pool !== 'worker')
      .map((pool) => `sets pools.${pool}, and init makes only cp and worker; add that pool afterwards`),
    ...(JSON.stringify(sections).includes('{"secure":')
      ? ["holds an encrypted value, which the new stack couldn't decrypt; remove it, and set the secret afterwards"]
      : []),
  ];
}

/** The options as settings of the stack file. */
export function settingsOf(options: Partial<Options>): Sections {
  const { subnet: nodeSubnet, insecure } = options;
  const values = { ...options, subnet: nodeSubnet?.toString(), insecure: insecure || undefined };
  const layers = Object.entries(KEYS).flatMap(([name, key]) => {
    const value: unknown = values[name as OptionName];
    return value === undefined
      ? []
      : [key.split('.').reduceRight((inner, part) => ({ [part]: inner }), value) as Sections];
  });
  return merged(...layers);
}
