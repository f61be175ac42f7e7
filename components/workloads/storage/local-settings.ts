import { posix } from 'node:path';
import { z } from 'zod';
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
  /** Each node keeps its volumes here, in a folder named after the class. @edit new */
  path: folder.default('/var/lib/proxmox-eksd-volumes'),
  /** The provisioner. A change restarts it, and touches no volume. @edit live */
  image: image.default('docker.io/rancher/local-path-provisioner:v0.0.37'),
  /**
   * Makes and deletes the folders, with `sh` and BusyBox's commands. A change restarts the provisioner and the
   * reopener.
   * @edit live
   */
  helperImage: image.default('docker.io/library/busybox:stable'),
});

export type LocalSettings = z.output<typeof localSchema>;
