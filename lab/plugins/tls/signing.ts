import { createPrivateKey, createPublicKey, randomBytes, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';
import { z } from 'zod';

const KEY_USAGES: Record<string, x509.KeyUsageFlags> = {
  digital_signature: x509.KeyUsageFlags.digitalSignature,
  key_encipherment: x509.KeyUsageFlags.keyEncipherment,
  cert_signing: x509.KeyUsageFlags.keyCertSign,
  crl_signing: x509.KeyUsageFlags.cRLSign,
};
const EXTENDED_USAGES: Record<string, string> = {
  server_auth: x509.ExtendedKeyUsage.serverAuth,
  client_auth: x509.ExtendedKeyUsage.clientAuth,
};
const ALGORITHMS = {
  ec: { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' },
  rsa: { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' },
  ed25519: { name: 'Ed25519' },
};
export const HOUR_MS = 3_600_000;

/** The inputs that say whom a certificate identifies. */
export const Identity = z.strictObject({
  privateKeyPem: z.string(),
  subject: z.strictObject({ commonName: z.string().optional(), organization: z.string().optional() }).optional(),
  dnsNames: z.array(z.string()).optional(),
  ipAddresses: z.array(z.union([z.ipv4(), z.ipv6()])).optional(),
});
export type Identity = z.output<typeof Identity>;

/** The inputs that say what a certificate may be used for, and for how long. */
export const Terms = z.strictObject({
  allowedUses: z.array(z.enum(Object.keys({ ...KEY_USAGES, ...EXTENDED_USAGES }))),
  validityPeriodHours: z.int().min(0),
  earlyRenewalHours: z.int().min(0).default(0),
  isCaCertificate: z.boolean().default(false),
  setSubjectKeyId: z.boolean().default(false),
});
export type Terms = z.output<typeof Terms>;

export async function createRequest(identity: Identity): Promise<x509.Pkcs10CertificateRequest> {
  const { privateKeyPem, subject: { organization, commonName } = {}, dnsNames = [], ipAddresses = [] } = identity;
  const alternativeNames = [
    ...dnsNames.map((value) => ({ type: 'dns' as const, value })),
    ...ipAddresses.map((value) => ({ type: 'ip' as const, value })),
  ];
  return x509.Pkcs10CertificateRequestGenerator.create({
    name: [...(organization ? [{ O: [organization] }] : []), ...(commonName ? [{ CN: [commonName] }] : [])],
    extensions: alternativeNames.length > 0 ? [new x509.SubjectAlternativeNameExtension(alternativeNames)] : [],
    ...(await importKeys(privateKeyPem)),
  });
}

/** Signs a request with `ca`. Without a CA, the certificate is self-signed. */
export async function sign(
  request: x509.Pkcs10CertificateRequest,
  terms: Terms,
  signingKeyPem: string,
  ca?: x509.X509Certificate,
): Promise<x509.X509Certificate> {
  const { keys, signingAlgorithm } = await importKeys(signingKeyPem);
  const { publicKey, subjectName } = request;
  const extensions = [...extensionsFor(terms), ...request.extensions];
  if (terms.setSubjectKeyId || terms.isCaCertificate)
    extensions.push(await x509.SubjectKeyIdentifierExtension.create(publicKey));
  const caKeyId = ca?.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  if (caKeyId) extensions.push(new x509.AuthorityKeyIdentifierExtension(caKeyId));

  const notBefore = new Date();
  return x509.X509CertificateGenerator.create({
    serialNumber: `01${randomBytes(15).toString('hex')}`,
    subject: subjectName,
    issuer: ca?.subjectName ?? subjectName,
    notBefore,
    notAfter: new Date(notBefore.getTime() + terms.validityPeriodHours * HOUR_MS),
    publicKey,
    signingKey: keys.privateKey,
    signingAlgorithm,
    extensions,
  });
}

function extensionsFor({ allowedUses, isCaCertificate }: Terms): x509.Extension[] {
  const usages = allowedUses.reduce((flags, use) => flags | (KEY_USAGES[use] ?? 0), 0);
  const extendedUsages = allowedUses.flatMap((use) => EXTENDED_USAGES[use] ?? []);
  return [
    ...(usages ? [new x509.KeyUsagesExtension(usages, true)] : []),
    ...(extendedUsages.length > 0 ? [new x509.ExtendedKeyUsageExtension(extendedUsages)] : []),
    new x509.BasicConstraintsExtension(isCaCertificate, undefined, true),
  ];
}

async function importKeys(
  pem: string,
): Promise<{ keys: webcrypto.CryptoKeyPair; signingAlgorithm: webcrypto.Algorithm }> {
  const key = createPrivateKey(pem);
  const algorithm = ALGORITHMS[key.asymmetricKeyType as keyof typeof ALGORITHMS];
  const pkcs8 = key.export({ format: 'der', type: 'pkcs8' });
  const spki = createPublicKey(key).export({ format: 'der', type: 'spki' });
  const privateKey = await webcrypto.subtle.importKey('pkcs8', pkcs8, algorithm, false, ['sign']);
  const publicKey = await webcrypto.subtle.importKey('spki', spki, algorithm, true, ['verify']);
  return { keys: { privateKey, publicKey }, signingAlgorithm: algorithm };
}
