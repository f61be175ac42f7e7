import { z } from 'zod';
import { existingFile, matching, parsed } from './fields';

const ISSUER = /^https:\/\/[^\s@/\\?#]+(\/([^\s%?#]|%[\da-fA-F]{2})*)?$/;

// Unlike other URLs it is kept as typed, since a token's `iss` must equal it, down to a trailing slash.
const issuer = parsed(
  (text) => (ISSUER.test(text) && URL.canParse(text) && !text.includes('/.well-known/') ? text : undefined),
  "the https URL that the provider's tokens have as iss, without a login, a query or /.well-known/openid-configuration",
  false,
);

const claim = matching(/^[^\s\p{Cc}]+$/u, "the name of one of the token's claims");
const text = matching(/^\P{Cc}+$/u, 'one line of text');

// Kubernetes, kubeadm and this package give rights to names that start with these words.
const prefix = parsed(
  (typed) => /^(?!(?:system|kubeadm|proxmox-eksd):?$)([a-zA-Z0-9][\w.-]*):?$/.exec(typed)?.[1]?.concat(':'),
  'one word such as oidc, other than system, kubeadm and proxmox-eksd',
);

export const oidcSchema = z.object({
  /** The provider's URL, exactly as its tokens have it in the claim `iss`. A trailing slash counts. */
  issuer,
  /** The ID of the cluster's client at the provider. A token must have it in the claim `aud`. */
  clientId: text,
  /**
   * A PEM file with the CAs to trust for the provider. Editing its certificates counts as editing this key.
   * @default the CAs that the control planes trust
   */
  caFile: existingFile.optional(),
  /** The claim that holds the user's name. Choose one that users can't edit themselves. */
  usernameClaim: claim.prefault('sub'),
  /** The claim that lists the user's groups. */
  groupsClaim: claim.prefault('groups'),
  /**
   * The word that is put, with a colon, before each user name and group from the provider. It keeps the provider from
   * naming a group of Kubernetes, such as `system:masters`.
   */
  prefix: prefix.prefault('oidc:'),
  /** Claims that a token must have, each with the text that it must hold. */
  requiredClaims: z.record(claim, text).default({}),
});

export type OidcSettings = z.output<typeof oidcSchema>;
