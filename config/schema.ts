import { z } from 'zod';
import { ebsSchema, issuerSchema } from '../components/aws/settings';
import { firewallSchema } from '../components/firewall/settings';
import { mirrorsSchema } from '../components/mirrors/settings';
import { operatorSchema } from '../components/operator/settings';
import { templateSchema } from '../components/proxmox-template/settings';
import { proxmoxSchema } from '../components/proxmox/settings';
import { rabbitMqSchema } from '../components/rabbitmq/settings';
import { rancherSectionSchema } from '../components/rancher/settings';
import { dnsLabel, matching } from '../components/settings/fields';
import { sshSchema } from '../components/ssh';
import { localSchema } from '../components/storage/local-settings';
import { proxmoxCsiSchema } from '../components/storage/proxmox-csi-settings';
import { vaultEntry, vaultSchema } from '../components/vault/settings';
import { networkSchema, poolSchema } from '../components/vm-pool/settings';
import { CLUSTER_SECTIONS } from './distribution';

/** Those that Vault may hold. */
const STORABLE_SECRETS = [
  'proxmoxApiToken',
  'bastionPrivateKey',
  'registryPasswords',
  'proxyPassword',
  's3SecretAccessKey',
  'kubeconfig',
  'proxmoxCsiToken',
  'rancherToken',
  'rabbitmqPassword',
  'rabbitmqCookie',
  'rabbitmqTlsKey',
  'operatorPasswords',
] as const;

export const SECRET_KEYS = [...STORABLE_SECRETS, 'vaultToken', 'vaultSecretId'] as const;

export type SecretKey = (typeof SECRET_KEYS)[number];

// The rules see only that a secret is set, never its value.
const isSet = z.boolean().optional();
const secrets = Object.fromEntries(SECRET_KEYS.map((key) => [key, isSet])) as Record<SecretKey, typeof isSet>;

/** Each type of storage, and the key of its options. */
export const STORAGE_OPTIONS = { local: 'local', 'proxmox-csi': 'proxmoxCsi', 'aws-ebs': 'ebs' } as const;

const storageSchema = z.object({
  type: z.enum(['local', 'proxmox-csi', 'aws-ebs', 'existing']).default('local'),
  /** Required for `existing`. */
  className: dnsLabel.optional(),
  local: localSchema.optional(),
  proxmoxCsi: proxmoxCsiSchema.optional(),
  ebs: ebsSchema.optional(),
});

/** A stack that puts workloads on a cluster from elsewhere. */
export const workloadStackSchema = z.object({
  /** The stack whose `kubeconfig` output to use. */
  clusterStack: matching(/^[\w.-]+(\/[\w.-]+){0,2}$/, 'a name such as organization/proxmox-eksd/prod').optional(),
  /** Default: node-local volumes, if anything needs them. */
  storage: storageSchema.optional(),
  rancher: rancherSectionSchema.optional(),
  rabbitmq: rabbitMqSchema.optional(),
  operators: z.record(dnsLabel, operatorSchema).default({}),
  mirrors: mirrorsSchema.prefault({}),
  /** Where secrets are read from, in place of the stack file. */
  vault: vaultSchema.extend({ secrets: z.record(z.enum(STORABLE_SECRETS), vaultEntry) }).optional(),
  ...secrets,
});

export const clusterSections = {
  proxmox: proxmoxSchema,
  network: networkSchema,
  template: templateSchema.prefault({}),
  pools: z.record(dnsLabel, poolSchema),
  /** Puts the VMs of these pools under Proxmox's HA, and keeps their control planes on separate hosts. */
  proxmoxHa: z.object({ pools: z.array(dnsLabel).min(1, 'is empty; list at least one pool') }).optional(),
  /** `checkStack` reads it by the one that its `distribution` names. */
  cluster: z.union([CLUSTER_SECTIONS['eks-distro'], CLUSTER_SECTIONS.microk8s]),
  ssh: sshSchema.prefault({}),
  firewall: firewallSchema.optional(),
  awsIssuer: issuerSchema.optional(),
};

/** A stack that makes a cluster, and may put workloads on it. */
export const stackSchema = z.object({ ...clusterSections, ...workloadStackSchema.shape });

export type Stack = z.output<typeof stackSchema>;
export type WorkloadStack = z.output<typeof workloadStackSchema>;
