import * as pulumi from '@pulumi/pulumi';
import type { ClaimInputs } from './claim';
import { type FoundVm, markOf, markText } from './ownership';

interface SavedResource {
  readonly outputs: { readonly description?: unknown; readonly claim?: unknown };
}

/** What the stack's state says of its VMs. Neither Proxmox nor a resource's own steps can tell that. */
export interface SavedVms {
  readonly marks: ReadonlySet<string>;
  /** The claims whose VM some later step has used. */
  readonly used: ReadonlySet<unknown>;
}

export async function readSavedVms(): Promise<SavedVms> {
  const stackName = `${pulumi.getOrganization()}/${pulumi.getProject()}/${pulumi.getStack()}`;
  const reply = (await pulumi.runtime.invoke('pulumi:pulumi:readStackResourceOutputs', { stackName })) as {
    outputs?: Record<string, SavedResource>;
  };
  const saved = Object.values(reply.outputs ?? {}).map(({ outputs }) => outputs);
  const marks = saved.flatMap(
    ({ description }) => markOf({ description: `${pulumi.runtime.unwrapRpcSecret(description)}` }) ?? [],
  );
  return { marks: new Set(marks.map(markText)), used: new Set(saved.map(({ claim }) => claim)) };
}

/** How an earlier run fell short in making this VM, if it did. */
export function remnantOf({ config }: FoundVm, { marks, used }: SavedVms): ClaimInputs['remnant'] {
  const mark = markOf(config);
  if (!mark) return undefined;
  if (!marks.has(markText(mark))) return 'unrecorded';
  // The provider records a clone as complete even if it failed before it sent the settings.
  return !config.template && !config.ipconfig0 && !used.has(mark.claim) ? 'unconfigured' : undefined;
}
