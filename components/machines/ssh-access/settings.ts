import { z } from 'zod';
import { edit } from '../../../lib/schema/edit-cost';
import { counter, dnsName, integer, matching, parsed } from '../../../lib/schema/fields';
import type { Problem } from '../../../lib/schema/problems';

export const userName = matching(/^[a-z_][a-z0-9_.-]{0,31}$/i, 'a Linux user name');

export const KEY_LINE =
  /^(?:ssh-(?:ed25519|rsa)|ecdsa-sha2-nistp\d+|sk-[\w.@-]+)[ \t]+[A-Za-z0-9+/]+=*(?:[ \t]\P{Cc}*)?$/u;

/** Never echoed, since people paste the private key by mistake. */
export const publicKey = parsed(
  (text) => KEY_LINE.exec(text)?.[0].replace(/\s+/g, ' '),
  'one public key line, such as ssh-ed25519 AAAA…',
  false,
);

export const sshSchema = z.object({
  /** The Linux account that cloud-init creates on each node, and that Pulumi logs in as. */
  user: edit('rebuild', userName.default('eksd')),
  /** Extra SSH public keys that may log in to every node. A key that you add on a node by hand does not last. */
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
         * The public host key of the bastion, as one line. You must supply it, because even the first connection goes
         * through the bastion.
         */
        hostKey: publicKey,
      })
      .optional(),
  ),
});

export function* bastionKeyRule(settings: z.output<typeof sshSchema>, hasKey: boolean): Iterable<Problem> {
  if (settings.bastion && !hasKey) {
    yield { path: 'bastion', message: 'has no key to log in with; set the secret bastionPrivateKey' };
  }
}
