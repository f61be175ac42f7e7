import { z } from 'zod';
import { edit } from '../../lib/schema/edit-cost';
import { durationSeconds, integer, sizeMiB } from '../../lib/schema/fields';

const common = z.object({
  /** Each VM's. */
  memory: edit('restart', sizeMiB.prefault('4GiB')),
});

const names = z.array(z.string()).default([]);

export const pools = z.record(
  z.string(),
  z.object({
    ...common.shape,
    /**
     * How many, of `a|b` and
     * `user@realm`; see [pools](configuration.md#pools).
     */
    count: edit('action', integer(0, 9)),
    /** Proxmox's. */
    tags: edit('live', names),
    /** Where they run. @default all hosts */
    hosts: edit('new', names),
    /** Further disks. */
    disks: edit(
      'rebuild',
      z
        .array(
          z.union([
            z.string(),
            z.object({
              /** The file system. */
              format: z.enum(['ext4', 'xfs']).default('ext4'),
              /** As chmod takes it. */
              mode: z.string().default('0644'),
              /** For the mount. */
              timeout: edit('live', durationSeconds).prefault('5m'),
            }),
          ]),
        )
        .default([]),
    ),
  }),
);

export const careless = z.object({
  // Not JSDoc.
  bare: z.string(),
  /** Has a tag that nothing reads. @cost cheap */
  misspelt: z.string(),
  /** Has two defaults. @default 3 */
  twice: edit('live', integer(0, 9).default(2)),
});
