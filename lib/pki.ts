import { createHmac } from 'node:crypto';
import * as pulumi from '@pulumi/pulumi';
import * as tls from '@pulumi/tls';

export const YEAR_HOURS = 365 * 24;
export const CA_HOURS = 20 * YEAR_HOURS;
const ELLIPTIC = { algorithm: 'ECDSA', ecdsaCurve: 'P256' };

export interface KeyPair {
  readonly cert: pulumi.Output<string>;
  readonly key: pulumi.Output<string>;
}

type Subject = tls.types.input.CertRequestSubject;

export interface Leaf extends Pick<tls.CertRequestArgs, 'dnsNames' | 'ipAddresses'> {
  /** The subject, or a function that derives it from the certificate's private key. */
  readonly subject: Subject | ((key: pulumi.Output<string>) => Subject);
  readonly use: 'client_auth' | 'server_auth';
  readonly validityPeriodHours: number;
  readonly earlyRenewalHours?: number;
  /** Changing this number generates a new key. */
  readonly rotation?: number;
}

/** Derives 32 secret bytes, in hex. The same purpose always gives the same bytes. */
export type Derive = (purpose: pulumi.Input<string>) => pulumi.Output<string>;

export function declareSeed(name: string, parent: pulumi.Resource): Derive {
  // The key is only a source of randomness, which avoids depending on the `random` plugin.
  const seed = new tls.PrivateKey(name, ELLIPTIC, { parent }).privateKeyPem;
  return (purpose) =>
    pulumi.secret(
      pulumi.all([seed, purpose]).apply(([key, text]) => createHmac('sha256', key).update(text).digest('hex')),
    );
}

export function declareAuthority(
  name: string,
  commonName: string,
  parent: pulumi.Resource,
  kind: tls.PrivateKeyArgs = ELLIPTIC,
): KeyPair {
  const key = new tls.PrivateKey(name, kind, { parent }).privateKeyPem;
  const args = {
    privateKeyPem: key,
    subject: { commonName },
    isCaCertificate: true,
    setSubjectKeyId: true,
    allowedUses: ['cert_signing', 'digital_signature'],
    validityPeriodHours: CA_HOURS,
  };
  return { key, cert: new tls.SelfSignedCert(name, args, { parent }).certPem };
}

export function declareLeaf(name: string, authority: KeyPair, leaf: Leaf, parent: pulumi.Resource): KeyPair {
  const { use, validityPeriodHours, earlyRenewalHours, rotation = 0, subject: given, ...names } = leaf;
  const key = new tls.PrivateKey(name, ELLIPTIC, { parent, replacementTrigger: `${rotation}` }).privateKeyPem;
  const subject = typeof given === 'function' ? given(key) : given;
  const { certRequestPem } = new tls.CertRequest(name, { privateKeyPem: key, subject, ...names }, { parent });
  const signing = { certRequestPem, caCertPem: authority.cert, caPrivateKeyPem: authority.key };
  const args = { ...signing, validityPeriodHours, earlyRenewalHours, allowedUses: ['digital_signature', use] };
  return { key, cert: new tls.LocallySignedCert(name, args, { parent }).certPem };
}
