import type { Lifecycle } from '../../../lib/pulumi/lifecycle';

/**
 * Gives a CRD's digest back, but as unknown in the preview of a change. Its objects carry that, so the plugin does not
 * try them against the old schema, which would refuse a new field.
 */
export const schemaVersion: Lifecycle<{ digest: string }, { result: string }> = {
  kind: 'Schema',
  create: ({ digest }) => Promise.resolve({ result: digest }),
  update: (_olds, { digest }) => Promise.resolve({ result: digest }),
};
