import * as pulumi from '@pulumi/pulumi';
import merge from 'deepmerge';

// deepmerge would take an Output apart, and a secret one with it.
const isMergeableObject = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && !pulumi.Output.isInstance(value);

/** A user's Helm values over ours. Lists are appended. */
export const mergeValues = (ours: object, theirs: object): Record<string, unknown> =>
  merge<Record<string, unknown>>(ours, theirs, { isMergeableObject });
