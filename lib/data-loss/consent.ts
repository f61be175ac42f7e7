import { z } from 'zod';
import { digest } from '../digest';
import { PermanentError } from '../retry';
import { matching } from '../schema/fields';

/** Data that an edit would delete, or leave where nothing can use it. */
export interface Loss {
  /** The entry of `allowDataLoss` that permits it. */
  readonly entry: string;
  /** A sentence that says what would go. */
  readonly what: string;
}

export const allowDataLossSchema = z
  .array(matching(/^[a-z-]+(\/[\w.-]+)+@[0-9a-f]{8}$/, 'an entry exactly as a refusal has printed it'))
  .default([]);

/** `identity` tells the thing from any later one of the same name, which the entry must not cover. */
export const entryFor = (path: string, identity: unknown): string => `${path}@${digest(identity).slice(0, 8)}`;

/** The message that refuses the losses for which `allowed` has no entry, or undefined if there are none. */
export function refusalOf(losses: readonly Loss[], allowed: readonly string[]): string | undefined {
  const refused = new Map(losses.map(({ entry, what }) => [entry, what]));
  for (const entry of allowed) refused.delete(entry);
  if (refused.size === 0) return undefined;
  return [
    'This edit would delete or strand data:',
    ...[...refused.values()].map((what) => `  - ${what}.`),
    "Undo the edit, or move the data first. To accept the loss, add this to the stack file's config:",
    '  proxmox-eksd:allowDataLoss:',
    ...[...refused.keys()].map((entry) => `    - ${entry}`),
  ].join('\n');
}

// A delete gets only what was saved. So the cluster's first step, which every `up` checks, leaves today's entries in
// the provider's process. A destroy checks nothing, and needs no consent.
let allowedInThisRun: readonly string[] | undefined;

export function rememberConsent(allowed: readonly string[] | undefined): void {
  allowedInThisRun = allowed;
}

/** For a step. It is undefined in a destroy, and in a run whose `--target` leaves out the cluster's first step. */
export const consentOfThisRun = (): readonly string[] | undefined => allowedInThisRun;

/** For a step that is about to delete something. */
export function demandConsent(losses: readonly Loss[]): void {
  const refusal = allowedInThisRun && refusalOf(losses, allowedInThisRun);
  if (refusal) throw new PermanentError(refusal);
}
