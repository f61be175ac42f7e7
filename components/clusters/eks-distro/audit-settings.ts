import { z } from 'zod';
import { existingFile, integer, sizeMiB } from '../../../lib/schema/fields';

const optionsSchema = z.object({
  /**
   * A file with [an audit policy of your own](audit.md#use-your-own-policy). Editing the policy counts as editing this
   * key.
   * @default a policy that logs who did what, and no Secret's data
   */
  policyFile: existingFile.optional(),
  /** The size at which the log is rotated. */
  maxSize: sizeMiB.prefault('100MiB'),
  /** How many rotated logs each control plane keeps. */
  maxBackups: integer(1, 10_000).default(9),
  /** How many days a rotated log is kept. */
  maxAgeDays: integer(1, 36_500).default(30),
});

export const auditSchema = z.union([
  z.boolean('must be true, false, or a mapping such as { policyFile: ./audit-policy.yaml }'),
  optionsSchema,
]);

export type AuditOptions = z.output<typeof optionsSchema>;

/** Returns undefined if audit logging is off. */
export const auditOf = ({ audit }: { readonly audit?: boolean | AuditOptions }): AuditOptions | undefined =>
  audit === true ? optionsSchema.parse({}) : audit || undefined;
