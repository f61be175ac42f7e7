import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { configOf } from '../../config/stack-file';
import { valuesOf, type WrittenMapping } from '../../config/yaml';
import { parseYaml, textOf } from '../stack-file/yaml-file';
import { ConfigError } from './errors';

/** What Pulumi.yaml says about the stacks. */
export interface Project {
  readonly dir: string;
  readonly name: string;
  readonly stackDir: string;
  /** `.yaml` or `.yml`. Pulumi expects the stack files to have the same one as the project file. */
  readonly extension: string;
  /** What a stack inherits unless it has the key itself. */
  readonly config: WrittenMapping;
}

export function readProject(dir: string): Project {
  const extension = ['.yaml', '.yml'].find((candidate) => existsSync(join(dir, `Pulumi${candidate}`)));
  if (!extension) {
    const message = "is missing; give the project's directory, or make a project with `proxmox-eksd init`";
    throw new ConfigError(dir, [{ path: 'Pulumi.yaml', message }]);
  }
  const file = join(dir, `Pulumi${extension}`);
  const { written } = parseYaml(file, textOf(readFileSync(file)));
  const { name = '', stackConfigDir } = valuesOf(written) as Record<string, string | undefined>;
  return { dir, name, extension, stackDir: resolve(join(dir, stackConfigDir ?? '')), config: configOf(written) };
}

export function stacksOf({ stackDir, extension }: Project): string[] {
  const files = existsSync(stackDir) ? readdirSync(stackDir) : [];
  return files.flatMap((file) => (file.endsWith(extension) && /^Pulumi\.(.+)\.\w+$/.exec(file)?.[1]) || []);
}

/** The stack's name without its organization and project. */
export function shortName(stack: string): string {
  if (!/^(\w[\w.-]*\/){0,2}\w[\w.-]{0,99}$/.test(stack)) {
    const message = 'is not valid; use letters, digits and _ . - as in prod or organization/proxmox-eksd/prod';
    throw new ConfigError('The request', [{ path: 'stack', message }]);
  }
  return stack.slice(stack.lastIndexOf('/') + 1);
}

export function stackFileOf(project: Project, stack: string): string {
  const name = `Pulumi.${shortName(stack)}${project.extension}`;
  const file = join(project.stackDir, name);
  if (existsSync(file)) return file;
  const others = stacksOf(project).join(', ');
  const message = `is missing; make it with \`proxmox-eksd init\`${others && `, or use one of the stacks ${others}`}`;
  throw new ConfigError(project.stackDir, [{ path: name, message }]);
}
