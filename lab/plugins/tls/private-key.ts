import { createHash, createPrivateKey, createPublicKey } from 'node:crypto';
import { utils } from 'ssh2';
import { z } from 'zod';
import type { Resource } from '../resource';

const Inputs = z
  .strictObject({
    algorithm: z.enum(['ECDSA', 'RSA', 'ED25519']),
    ecdsaCurve: z.literal('P256').optional(),
    rsaBits: z.int().min(2048).default(2048),
  })
  .refine(({ algorithm, ecdsaCurve }) => algorithm !== 'ECDSA' || ecdsaCurve, {
    path: ['ecdsaCurve'],
    message: 'Required, as the default is P224',
  });
type Inputs = z.output<typeof Inputs>;

const OUTPUTS = [
  'privateKeyPem',
  'privateKeyPemPkcs8',
  'privateKeyOpenssh',
  'publicKeyPem',
  'publicKeyOpenssh',
] as const;
type Outputs = Record<(typeof OUTPUTS)[number], string>;

const PEM_TYPES = { ECDSA: 'sec1', RSA: 'pkcs1', ED25519: 'pkcs8' } as const;

export const sha1 = (text: string): string => createHash('sha1').update(text).digest('hex');

export const privateKey: Resource<Inputs, Inputs & Outputs> = {
  inputs: Inputs,
  computed: OUTPUTS,
  replacesOn: () => true,
  create(inputs) {
    const key = generate(inputs);
    return Promise.resolve({ id: sha1(key.publicKeyPem), state: { ...inputs, ...key } });
  },
};

function generate(inputs: Inputs): Outputs {
  const pair = generateOpenSshPair(inputs);
  const parsed = utils.parseKey(pair.private);
  // ssh2 drops a leading zero byte from one Ed25519 key in 256, and then can't read it.
  if (parsed instanceof Error) return generate(inputs);
  const key = createPrivateKey(parsed.getPrivatePEM());
  return {
    privateKeyPem: key.export({ format: 'pem', type: PEM_TYPES[inputs.algorithm] }).toString(),
    privateKeyPemPkcs8: key.export({ format: 'pem', type: 'pkcs8' }).toString(),
    privateKeyOpenssh: pair.private,
    publicKeyPem: createPublicKey(key).export({ format: 'pem', type: 'spki' }).toString(),
    publicKeyOpenssh: `${pair.public.trim()}\n`,
  };
}

function generateOpenSshPair({ algorithm, rsaBits }: Inputs): utils.KeyPairReturn {
  switch (algorithm) {
    case 'ECDSA':
      return utils.generateKeyPairSync('ecdsa', { bits: 256 });
    case 'RSA':
      return utils.generateKeyPairSync('rsa', { bits: rsaBits });
    case 'ED25519':
      return utils.generateKeyPairSync('ed25519');
  }
}
