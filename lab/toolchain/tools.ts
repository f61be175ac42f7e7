import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { folderOf, isBuilt, type Recipe } from '../cache/recipe';
import { projectDir } from '../paths';
import { type Argv, findOnPath, isExecutable } from '../processes';
import { formatTable } from '../progress';
import { kubernetesPlugin, pulumiCli, standIns } from './recipes';

export interface Tool {
  readonly origin: 'official' | 'built' | 'stand-in';
  readonly command: Argv;
  /** Builds the command's program. */
  readonly recipe?: Recipe;
}

export interface Plugin extends Tool {
  readonly name: string;
  /** The version that the SDK asks the engine for. */
  readonly version: string;
}

const SDKS = ['@pulumi/command', '@pulumi/tls', '@muhlba91/pulumi-proxmoxve', '@pulumi/kubernetes'];

export const usersPulumiHome: string = process.env.PULUMI_HOME || join(homedir(), '.pulumi');

export function pluginFile(home: string, { name, version }: Pick<Plugin, 'name' | 'version'>): string {
  return join(home, 'plugins', `resource-${name}-v${version}`, `pulumi-resource-${name}`);
}

const built = (recipe: Recipe, program: string): Tool => ({
  origin: 'built',
  command: [join(folderOf(recipe), program)],
  recipe,
});

export function findCli(): Tool {
  const official = findOnPath('pulumi');
  return official ? { origin: 'official', command: [official] } : built(pulumiCli, 'pulumi');
}

function findPlugin(name: string, version: string): Tool {
  const program = `pulumi-resource-${name}`;
  const official = findOnPath(program) ?? [pluginFile(usersPulumiHome, { name, version })].find(isExecutable);
  if (official) return { origin: 'official', command: [official] };
  if (name === 'kubernetes') return built(kubernetesPlugin(version), program);
  const bundle = join(folderOf(standIns), 'stand-ins.cjs');
  return { origin: 'stand-in', command: [process.execPath, bundle, name, version], recipe: standIns };
}

/** Lists the plugins, in the versions that the project in the current folder requires. */
export function findPlugins(): Plugin[] {
  return SDKS.map((sdk) => {
    const manifest = readFileSync(require.resolve(`${sdk}/package.json`, { paths: ['.', projectDir] }), 'utf8');
    const { name, version } = (JSON.parse(manifest) as { pulumi: { name: string; version: string } }).pulumi;
    return { name, version, ...findPlugin(name, version) };
  });
}

export function describeToolchain(): string {
  const describe = ({ origin, command, recipe }: Tool): string[] => {
    if (origin === 'stand-in') return [origin, 'lab/plugins'];
    return [origin, recipe && !isBuilt(recipe) ? 'when first needed' : command[0]];
  };
  const plugins = findPlugins().map((plugin) => [`${plugin.name} plugin`, ...describe(plugin)]);
  return `Toolchain:\n${formatTable([['Pulumi CLI', ...describe(findCli())], ...plugins])}`;
}
