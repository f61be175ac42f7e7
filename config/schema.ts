import { z } from 'zod';
import { clusterSchema } from '../components/eks-distro-cluster/settings';
import { mirrorsSchema } from '../components/mirrors/settings';
import { templateSchema } from '../components/proxmox-template/settings';
import { proxmoxSchema } from '../components/proxmox/settings';
import { dnsLabel } from '../components/settings/fields';
import { sshSchema } from '../components/ssh';
import { networkSchema, poolSchema } from '../components/vm-pool/settings';

export const SECRET_KEYS = [
  'proxmoxApiToken',
  'bastionPrivateKey',
  'registryPasswords',
  'proxyPassword',
  's3SecretAccessKey',
] as const;

export type SecretKey = (typeof SECRET_KEYS)[number];

// The rules see only that a secret is set, never its value.
const isSet = z.boolean().optional();
const secrets = Object.fromEntries(SECRET_KEYS.map((key) => [key, isSet])) as Record<SecretKey, typeof isSet>;

export const stackSchema = z.object({
  proxmox: proxmoxSchema,
  network: networkSchema,
  template: templateSchema.prefault({}),
  pools: z.record(dnsLabel, poolSchema),
  cluster: clusterSchema,
  ssh: sshSchema.prefault({}),
  mirrors: mirrorsSchema.prefault({}),
  ...secrets,
});

export type Stack = z.output<typeof stackSchema>;
