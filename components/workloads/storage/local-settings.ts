import { posix } from 'node:path';
import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import { lowerCase, matching, parsed } from '../../../lib/schema/fields';

const image = matching(/^[a-z0-9][\w./:@-]*$/i, 'an image reference such as docker.io/library/busybox:stable');

const folder = parsed(
  (text) => (/^\/[\w./@+-]*$/.test(text) ? posix.resolve(text) : undefined),
  'an absolute path with no spaces, such as /mnt/data',
);

/** It is part of the namespace's name, which has room for 63 characters and no dots. */
export const localClassName = lowerCase(
  /^[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?$/,
  'at most 50 letters, digits and inner hyphens',
);

export const localSchema = z.object({
  /** The folder on each node that holds its volumes. They go in a subfolder that is named after the StorageClass. */
  path: edit('new', folder.default('/var/lib/proxmox-eksd-volumes')),
  /** The container image of the provisioner. A change restarts the provisioner, and does not touch any volume. */
  image: edit('live', image.default('docker.io/rancher/local-path-provisioner:v0.0.37')),
  /**
   * The container image that creates and deletes the volumes' folders. It needs `sh` and BusyBox's commands. A change
   * restarts the provisioner and the DaemonSet `reopener`.
   */
  helperImage: edit('live', image.default('docker.io/library/busybox:stable')),
});

export type LocalSettings = z.output<typeof localSchema>;
