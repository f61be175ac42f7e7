import { z } from 'zod';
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
  /** The account that cloud-init makes. @edit rebuild */
  user: userName.default('eksd'),
  /** Further keys that may log in to every node. Keys added on a node by hand don't last. @edit live */
  authorizedKeys: z.array(publicKey).default([]),
  /** Raise by one to replace the stack's own key on every node. @edit live */
  rotate: counter,
  /** A jump host for SSH, and for the calls to Kubernetes and etcd that join, drain and remove nodes. @edit live */
  bastion: z
    .object({
      /** Its name or address. */
      host: dnsName,
      /** Its SSH port. */
      port: integer(1, 65535).default(22),
      /** The account that takes the secret `bastionPrivateKey`. */
      user: userName,
      /** Its public host key, as one line. No step can pin it, since the first contact already goes through the bastion. */
      hostKey: publicKey,
    })
    .optional(),
});

export function* bastionKeyRule(settings: z.output<typeof sshSchema>, hasKey: boolean): Iterable<Problem> {
  if (settings.bastion && !hasKey) {
    yield { path: 'bastion', message: 'has no key to log in with; set the secret bastionPrivateKey' };
  }
}
