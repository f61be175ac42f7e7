import { Pkcs10CertificateRequest, X509Certificate } from '@peculiar/x509';
import { z } from 'zod';
import type { Resource } from '../resource';
import type { Values } from '../values';
import { sha1 } from './private-key';
import { createRequest, HOUR_MS, Identity, sign, Terms } from './signing';

const OUTPUTS = ['certPem', 'validityStartTime', 'validityEndTime'] as const;
type Issued = Record<(typeof OUTPUTS)[number], string>;

export const certRequest: Resource<Identity, Identity & { certRequestPem: string }> = {
  inputs: Identity,
  computed: ['certRequestPem'],
  replacesOn: () => true,
  async create(inputs) {
    const certRequestPem = `${(await createRequest(inputs)).toString('pem')}\n`;
    return { id: sha1(certRequestPem), state: { ...inputs, certRequestPem } };
  },
};

export const selfSignedCert = certificate(Terms.extend(Identity.shape), async (inputs) =>
  sign(await createRequest(inputs), inputs, inputs.privateKeyPem),
);

export const locallySignedCert = certificate(
  Terms.extend({ certRequestPem: z.string(), caCertPem: z.string(), caPrivateKeyPem: z.string() }),
  async (inputs) => {
    const ca = new X509Certificate(inputs.caCertPem);
    const issued = await sign(new Pkcs10CertificateRequest(inputs.certRequestPem), inputs, inputs.caPrivateKeyPem, ca);
    if (await issued.verify({ publicKey: ca, signatureOnly: true })) return issued;
    throw new Error("x509: provided PrivateKey doesn't match parent's PublicKey");
  },
);

/** A certificate is never changed, only replaced: when its inputs change, or once it is due for renewal. */
function certificate<Inputs extends Terms & Values>(
  inputs: Resource<Inputs>['inputs'],
  issue: (inputs: Inputs) => Promise<X509Certificate>,
): Resource<Inputs, Inputs & Issued> {
  return {
    inputs,
    computed: OUTPUTS,
    replacesOn: (input) => input !== 'earlyRenewalHours',
    isDue: ({ earlyRenewalHours }, { validityEndTime }) =>
      Date.parse(validityEndTime) - Number(earlyRenewalHours) * HOUR_MS <= Date.now(),
    async create(values) {
      const issued = await issue(values);
      const outputs: Issued = {
        certPem: `${issued.toString('pem')}\n`,
        validityStartTime: issued.notBefore.toISOString(),
        validityEndTime: issued.notAfter.toISOString(),
      };
      return { id: BigInt(`0x${issued.serialNumber}`).toString(), state: { ...values, ...outputs } };
    },
  };
}
