// How `proxmox.caFile` reaches this package's client and the `proxmoxve` plugin.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, relative, sep } from 'node:path';
import { pathListMappings } from '../pulumi/unofficial/plugin-environment';
import { certificateRule } from '../schema/certificates';
import type { Problem } from '../schema/problems';
import { projectPath } from '../schema/project';
import type { ProxmoxSettings } from './settings';

export const CA_ON_A_HOST = '/etc/pve/pve-root-ca.pem';

// The plugin has no setting for a CA. As a Go program, it trusts the certificates in the folders of this variable.
const FOLDERS_VARIABLE = 'SSL_CERT_DIR';

export function* trustProblems({ caFile, insecure }: Pick<ProxmoxSettings, 'caFile' | 'insecure'>): Iterable<Problem> {
  if (!caFile) return;
  const problem = (message: string): Problem => ({ path: 'caFile', message });
  if (insecure) yield problem('is set together with insecure, which would skip the check; remove insecure');
  if ([...certificateRule('caFile', caFile)].length > 0) {
    yield problem(`holds no readable certificate; use a copy of a host's ${CA_ON_A_HOST}, which is PEM text`);
  } else if (/[^\n]-----BEGIN CERTIFICATE/.test(readFileSync(projectPath(caFile), 'utf8'))) {
    const cause = 'has a byte order mark or other text before "-----BEGIN" on its line';
    yield problem(`${cause}, so the proxmoxve plugin would skip the certificate; save it as UTF-8 without that`);
  }
  if (sep === '/' && dirname(portablePath(caFile)).includes(':')) {
    yield problem("is in a folder with a colon in its path, which the proxmoxve plugin can't be given; move it");
  }
}

/** The path as the state holds it. For a file in the project, it is the same in every checkout. */
export function portablePath(file: string): string {
  const inProject = relative(projectPath('.'), projectPath(file));
  return (isAbsolute(file) && inProject.startsWith('..') ? file : inProject).replaceAll(sep, '/');
}

export interface PluginTrust {
  readonly envVarMappings?: Record<string, string>;
  /** Says why the plugin can't be given the CA. */
  readonly warning?: string;
}

/** `env` is the program's environment, which it has from the engine. The plugin starts in the program's directory. */
export function pluginTrust(caFile: string, env: NodeJS.ProcessEnv): PluginTrust {
  const envVarMappings = pathListMappings(FOLDERS_VARIABLE, [dirname(portablePath(caFile))]);
  const folder = realpathSync(dirname(projectPath(caFile)));
  const isFolder = (path?: string): boolean =>
    Boolean(path && existsSync(projectPath(path)) && realpathSync(projectPath(path)) === folder);
  const listed = env[FOLDERS_VARIABLE]?.split(':');
  if (!listed || listed.some(isFolder)) return { envVarMappings };
  // Only the whole value of another variable can replace one that is set.
  if (isFolder(env.PWD)) return { envVarMappings: { PWD: FOLDERS_VARIABLE } };
  const cause = `${FOLDERS_VARIABLE} is set, so the proxmoxve plugin reads that in place of proxmox.caFile`;
  return { envVarMappings, warning: `${cause}; unset it, or add the folder ${folder} to it` };
}
