import * as pulumi from '@pulumi/pulumi';
import merge from 'deepmerge';

// deepmerge would copy an Output field by field, which breaks it and loses its secret flag.
const isMergeableObject = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && !pulumi.Output.isInstance(value);

/** Merges a user's Helm values over ours. The user's lists are appended to ours. */
export const mergeValues = (ours: object, theirs: object): Record<string, unknown> =>
  merge<Record<string, unknown>>(ours, theirs, { isMergeableObject });
