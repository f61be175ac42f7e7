import { z } from 'zod';
import { durationSeconds, integer, sizeMiB } from '../../lib/schema/fields';

const common = z.object({
  /** Each VM's. @edit restart */
  memory: sizeMiB.prefault('4GiB'),
});

const names = z.array(z.string()).default([]);

export const pools = z.record(
  z.string(),
  z.object({
    ...common.shape,
    /**
     * How many, of `a|b` and
     * `user@realm`; see [pools](configuration.md#pools).
     * @edit action
     */
    count: integer(0, 9),
    /** Proxmox's. @edit live */
    tags: names,
    /** Where they run. @default all hosts @edit new */
    hosts: names,
    /** Further disks. @edit rebuild */
    disks: z
      .array(
        z.union([
          z.string(),
          z.object({
            /** The file system. */
            format: z.enum(['ext4', 'xfs']).default('ext4'),
            /** As chmod takes it. */
            mode: z.string().default('0644'),
            /** For the mount. @edit live */
            timeout: durationSeconds.prefault('5m'),
          }),
        ]),
      )
      .default([]),
  }),
);

export const careless = z.object({
  // Not JSDoc.
  bare: z.string(),
  /** Has a cost that is no word of ours. @edit cheap */
  misspelt: z.string(),
  /** Has two defaults. @default 3 @edit live */
  twice: integer(0, 9).default(2),
});

export const SECRETS = [
  /** Logs in. @edit live */
  'token',
  'password',
];
