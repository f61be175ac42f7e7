import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import { counter, dnsName, integer, matching } from '../../../lib/schema/fields';
import type { Problem } from '../../../lib/schema/problems';
import { hostKey, publicKey } from './public-key';

export { publicKey };

export const userName = matching(/^[a-z_][a-z0-9_.-]{0,31}$/i, 'a Linux user name');

export const sshSchema = z.object({
  /**
   * The Linux account that cloud-init creates on each node, and that Pulumi logs in as. It can't have the name of a group
   * or a system account in the image, such as `admin` on Ubuntu.
   */
  user: edit('rebuild', userName.default('eksd')),
  /**
   * Extra SSH public keys that may log in to every node, as lines of `authorized_keys` or as PuTTY saves them. A key that
   * is listed both with and without options, such as `from="…"`, is installed only with them. A key that you add on a
   * node by hand does not last.
   */
  authorizedKeys: edit('live', z.array(publicKey).default([])),
  /** Raise this counter by one to replace the stack's own SSH key on every node. */
  rotate: edit('live', counter),
  /**
   * A jump host through which Pulumi reaches the nodes. It carries SSH, and the calls to Kubernetes and etcd that join,
   * drain and remove nodes.
   */
  bastion: edit(
    'live',
    z
      .object({
        /** The host name or address of the bastion. */
        host: dnsName,
        /** The SSH port of the bastion. */
        port: integer(1, 65535).default(22),
        /** The account to log in as on the bastion. Put its private key in the secret `bastionPrivateKey`. */
        user: userName,
        /**
         * The public host key of the bastion, as one line of its `.pub` file or of `ssh-keyscan`. You must supply
         * it, because even the first connection goes through the bastion.
         */
        hostKey,
      })
      .optional(),
  ),
});

export function* bastionKeyRule(settings: z.output<typeof sshSchema>, hasKey: boolean): Iterable<Problem> {
  if (settings.bastion && !hasKey) {
    yield { path: 'bastion', message: 'has no key to log in with; set the secret bastionPrivateKey' };
  }
}
