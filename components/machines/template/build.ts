import { type ProxmoxAccess, ProxmoxApi, type VmConfig } from '../../../lib/proxmox/api';
import { destroyOwned, findOwned, ownershipTagOf, ownershipTagText } from '../../../lib/proxmox/ownership';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import type { Script, ScriptValues } from '../../../lib/ssh/script';
import { Builder, type BuilderSpec } from './builder';

export interface BuildInputs {
  readonly access: ProxmoxAccess;
  readonly vmId: number;
  /** The ID of the reservation of `vmId`. */
  readonly claim: string;
  /** A hash of everything that the template contains. */
  readonly content: string;
  /** Whether the finished template existed as the run started. It is undefined if its host could not be asked. */
  readonly isBuilt?: boolean;
  readonly builder: Omit<BuilderSpec, 'vmId' | 'claim'>;
  readonly steps: readonly { readonly script: Script; readonly values: ScriptValues }[];
}

/** Tells whether a VM is a finished thick template with this content hash. */
export const holdsContent = (config: VmConfig, content: string): boolean =>
  Boolean(config.template) && ownershipTagOf(config)?.generation === content;

async function build({ access, vmId, claim, content, builder: spec, steps }: BuildInputs): Promise<object> {
  const api = new ProxmoxApi(access);
  const built = { description: ownershipTagText({ claim, generation: content }) };
  const earlier = await findOwned(api, vmId, claim);
  if (earlier && holdsContent(earlier.config, content)) return built;
  if (earlier) await destroyOwned(api, vmId, claim);

  const builder = new Builder(api, { ...spec, vmId, claim });
  try {
    await builder.boot();
    for (const { script, values } of steps) await builder.run(script, values);
    await builder.seal(content);
  } catch (error) {
    // If the cleanup fails too, the next run deletes the builder.
    if (await builder.exists()) await destroyOwned(api, vmId, claim).catch(() => undefined);
    throw error;
  }
  return built;
}

/**
 * Builds a thick template. Each build starts from a fresh clone, because the user's commands may not be idempotent. The
 * reservation deletes the template.
 */
export const templateBuild: Lifecycle<BuildInputs> = {
  kind: 'TemplateBuild',
  notStored: ['access', 'isBuilt', 'builder', 'steps'],
  replaces: (olds, news) => olds.content !== news.content,
  needsUpdate: ({ isBuilt }) => isBuilt === false,
  create: build,
  update: (_olds, news) => build(news),
};
