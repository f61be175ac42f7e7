// Gets a client that Proxmox accepts, with a token and a certificate that is trusted.
import { X509Certificate } from 'node:crypto';
import { basename, isAbsolute, join, relative, resolve } from 'node:path';
import { ProxmoxApi, TOKEN_VARIABLE } from '../../lib/proxmox/api';
import { CA_ON_A_HOST, trustProblems } from '../../lib/proxmox/trust';
import { messageOf } from '../../lib/retry';
import { certificatesIn } from '../../lib/schema/certificates';
import { existingFile } from '../../lib/schema/fields';
import { flagOf, type Options } from './options';
import { existing, template } from './project';
import type { Prompts } from './questions';
import { MANUAL } from './storage';

const REQUEST_SECONDS = 20;

/** The commands that make a least-privilege token, for a shell on a Proxmox host. */
export function preparationCommands({ resourcePool, datastore, imageDatastore, bridge }: Partial<Options>): string {
  const names: Record<string, string> = {
    POOL: resourcePool ?? MANUAL.resourcePool,
    DISKS: datastore ?? MANUAL.datastore,
    IMAGES: imageDatastore ?? MANUAL.imageDatastore,
    BRIDGE: bridge ?? MANUAL.bridge,
  };
  // A storage that the user names exists already. The options' formats allow nothing that a shell would expand.
  const text = template('prepare-proxmox').replace(/^pvesm .*\n/m, (line) => (imageDatastore ? '' : line));
  return text.replace(/POOL|DISKS|IMAGES|BRIDGE/g, (placeholder) => names[placeholder] as string);
}

function preparation(options: Options): string {
  return [
    'init needs an API token. To make one that can touch only the VMs of its own resource pool, run this on a Proxmox',
    'host. For another storage or bridge than these, pass --datastore or --bridge to init.\n',
    preparationCommands(options),
    `The last command prints the secret. If Proxmox signs its own certificate, also copy ${CA_ON_A_HOST}`,
    'from the host, for --ca-file.',
  ].join('\n');
}

export interface Connection {
  readonly api: ProxmoxApi;
  readonly apiToken: string;
  readonly caFile?: string;
}

export async function connect(
  endpoint: string,
  options: Options,
  env: NodeJS.ProcessEnv,
  prompts?: Prompts,
): Promise<Connection> {
  let apiToken = env[TOKEN_VARIABLE]?.trim();
  if (!apiToken && prompts) {
    prompts.tell(`${preparation(options)}\n\n`);
    apiToken = (await prompts.secret('Enter the token, as eksd@pve!pulumi=SECRET')).trim();
  }
  if (!apiToken) {
    const retry = `Then run init again with the token in ${TOKEN_VARIABLE}, as eksd@pve!pulumi=SECRET.`;
    throw new Error(prompts ? retry : `${preparation(options)}\n${retry}`);
  }

  let { caFile } = options;
  for (;;) {
    const api = new ProxmoxApi(
      { key: 'init', endpoint, insecure: options.insecure, caFile, apiToken },
      REQUEST_SECONDS,
    );
    try {
      await api.get('/version');
      return { api, apiToken, caFile };
    } catch (error) {
      const message = messageOf(error)
        .replace(/proxmox\.(endpoint|caFile|insecure)/g, (_, key: string) => flagOf(key))
        .replace('the secret proxmoxApiToken, or ', '');
      if (!prompts || caFile || !message.includes(flagOf('caFile'))) throw new Error(message, { cause: error });
      const question = `Proxmox's CA is not trusted. Copy ${CA_ON_A_HOST} from a host, and enter the copy's path`;
      caFile = resolve((await prompts.input(question, objectionToCa)).trim());
    }
  }
}

function objectionToCa(text: string): string | undefined {
  const caFile = resolve(text.trim());
  if (!existingFile.safeParse(caFile).success) return 'There is no such file';
  return [...trustProblems({ caFile, insecure: false })][0]?.message;
}

/**
 * Returns the CA's path in the project, and its text if it must be copied there. In the project it gets committed, so that
 * every checkout and workflow has it.
 */
export function caInProject(dir: string, caFile: string): { path: string; text?: string } {
  const path = relative(dir, caFile);
  if (!path.startsWith('..') && !isAbsolute(path)) return { path: path.replaceAll('\\', '/') };
  const text = certificatesIn(caFile);
  const name = basename(CA_ON_A_HOST);
  if ((existing(join(dir, name)) ?? text) === text) return { path: name, text };
  // The project has another site's CA under that name.
  const digest = new X509Certificate(text).fingerprint256.replaceAll(':', '').slice(0, 8).toLowerCase();
  return { path: name.replace('.pem', `-${digest}.pem`), text };
}
