import { z } from 'zod';
import { digest } from '../digest';
import { PermanentError } from '../retry';
import { matching } from '../schema/fields';

/** Data that an edit would delete, or leave where nothing can use it. */
export interface Loss {
  /** The entry of `allowDataLoss` that permits this loss. */
  readonly entry: string;
  /** A sentence that says what would be lost, without its full stop. */
  readonly what: string;
}

export const allowDataLossSchema = z
  .array(matching(/^[a-z-]+(\/[\w.-]+)+@[0-9a-f]{8}$/, 'an entry exactly as a refusal has printed it'))
  .default([]);

/**
 * Builds an entry of `allowDataLoss`. The hash of `identity` keeps it from also covering a later disk or volume of the
 * same name.
 */
export const entryFor = (path: string, identity: unknown): string => `${path}@${digest(identity).slice(0, 8)}`;

/** Returns the error message for the losses that `allowed` doesn't permit, or undefined if it permits them all. */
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

// Pulumi gives a delete only its saved inputs, and not the current config. So the cluster's first step, whose `check`
// runs in every `up`, stores the current `allowDataLoss` here, in the provider's process. A destroy runs no `check`,
// and needs no consent.
let allowedInThisRun: readonly string[] | undefined;

export function rememberConsent(allowed: readonly string[] | undefined): void {
  allowedInThisRun = allowed;
}

/**
 * Returns the current `allowDataLoss` to a step. It is undefined in a destroy, and when `--target` leaves out the
 * cluster's first step.
 */
export const consentOfThisRun = (): readonly string[] | undefined => allowedInThisRun;

/** A step calls this just before it deletes data. It throws unless `allowDataLoss` permits every loss. */
export function demandConsent(losses: readonly Loss[]): void {
  const refusal = allowedInThisRun && refusalOf(losses, allowedInThisRun);
  if (refusal) throw new PermanentError(refusal);
}
