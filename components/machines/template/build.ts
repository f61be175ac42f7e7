import { type ProxmoxAccess, ProxmoxApi, type VmConfig } from '../../../lib/proxmox/api';
import { destroyOwned, findOwned, ownershipTagOf, ownershipTagText } from '../../../lib/proxmox/ownership';
import type { Lifecycle } from '../../../lib/pulumi/lifecycle';
import type { Script, ScriptValues } from '../../../lib/ssh/script';
import { Builder, type BuilderSpec } from './builder';

export interface BuildInputs {
  readonly access: ProxmoxAccess;
  readonly vmId: number;
  readonly claim: string;
  /** The hash of all that the template holds. */
  readonly content: string;
  /** Whether the inventory saw the finished template. Undefined if it could not look. */
  readonly isBuilt?: boolean;
  readonly builder: Omit<BuilderSpec, 'vmId' | 'claim'>;
  readonly steps: readonly { readonly script: Script; readonly values: ScriptValues }[];
}

export const holdsContent = (config: VmConfig, content: string): boolean =>
  Boolean(config.template) && ownershipTagOf(config)?.generation === content;

async function build({ access, vmId, claim, content, builder: plan, steps }: BuildInputs): Promise<object> {
  const api = new ProxmoxApi(access);
  const built = { description: ownershipTagText({ claim, generation: content }) };
  const earlier = await findOwned(api, vmId, claim);
  if (earlier && holdsContent(earlier.config, content)) return built;
  if (earlier) await destroyOwned(api, vmId, claim);

  const builder = new Builder(api, { ...plan, vmId, claim });
  try {
    await builder.boot();
    for (const { script, values } of steps) await builder.run(script, values);
    await builder.seal(content);
  } catch (error) {
    // If this fails too, the next run deletes it.
    if (await builder.own()) await destroyOwned(api, vmId, claim).catch(() => undefined);
    throw error;
  }
  return built;
}

/** Always starts from a fresh clone, since commands needn't bear running twice. The claim deletes the template. */
export const templateBuild: Lifecycle<BuildInputs> = {
  kind: 'TemplateBuild',
  notStored: ['access', 'isBuilt', 'builder', 'steps'],
  replaces: (olds, news) => olds.content !== news.content,
  needsUpdate: ({ isBuilt }) => isBuilt === false,
  create: build,
  update: (_olds, news) => build(news),
};
