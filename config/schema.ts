// `npm run docs` makes docs/reference.md from the JSDoc of each key, here and in the schemas that these import.
import { z } from 'zod';
import { firewallSchema } from '../components/machines/firewall/settings';
import { networkSchema } from '../components/machines/network/settings';
import { sshSchema } from '../components/machines/ssh-access/settings';
import { templateSchema } from '../components/machines/template/settings';
import { poolSchema } from '../components/machines/vm-pool/settings';
import { ebsSchema, issuerSchema } from '../components/workloads/aws/settings';
import { operatorSchema } from '../components/workloads/operator/settings';
import { rabbitMqSchema } from '../components/workloads/rabbitmq/settings';
import { rancherSectionSchema } from '../components/workloads/rancher/settings';
import { localSchema } from '../components/workloads/storage/local-settings';
import { proxmoxCsiSchema } from '../components/workloads/storage/proxmox-csi-settings';
import { allowDataLossSchema } from '../lib/data-loss/consent';
import { mirrorsSchema } from '../lib/mirrors/settings';
import { proxmoxSchema } from '../lib/proxmox/settings';
import { dnsLabel, matching } from '../lib/schema/fields';
import { storageClassName } from '../lib/schema/kubernetes';
import { vaultEntry, vaultSchema } from '../lib/vault/settings';
import { CLUSTER_SECTIONS } from './distribution';

/** Those that Vault may hold. */
const STORABLE_SECRETS = [
  /** Proxmox's API token, as `user@realm!id=secret`. @default `$PROXMOX_VE_API_TOKEN` @edit live */
  'proxmoxApiToken',
  /** The key for `ssh.bastion`, without a passphrase. @edit live */
  'bastionPrivateKey',
  /** JSON, such as `{"docker.io": "…"}`, for each of `mirrors.registries` with a `username`. @edit roll */
  'registryPasswords',
  /** For `mirrors.proxy.username`. @edit roll */
  'proxyPassword',
  /** For `cluster.backup.s3`. @edit live */
  's3SecretAccessKey',
  /**
   * A kubeconfig's text, in place of `clusterStack`. Its current context is used, and may run a helper such as `aws`.
   * New credentials apply in place; another cluster's takes an entry in `allowDataLoss`.
   * @edit live
   */
  'kubeconfig',
  /** An API token for the Proxmox CSI plugin alone, since it is stored in the cluster. @edit live */
  'proxmoxCsiToken',
  /**
   * `token-xxxxx:SECRET` or `ext/NAME:SECRET`, of a user who may create clusters.
   * @default `$RANCHER_TOKEN_KEY`
   * @edit live
   */
  'rancherToken',
  /** The password of RabbitMQ's admin. @default generated @edit brokers */
  'rabbitmqPassword',
  /** Erlang's cookie, of 20 to 255 ASCII characters, with no spaces. @default generated @edit never */
  'rabbitmqCookie',
  /** The key of `rabbitmq.tls.certFile`. @edit brokers */
  'rabbitmqTlsKey',
  /** JSON, such as `{"guestbook": "…"}`, for each of `operators` with a `login`. @edit live */
  'operatorPasswords',
] as const;

export const SECRET_KEYS = [
  ...STORABLE_SECRETS,
  /** Logs in to Vault, if there is no role ID. @default `$VAULT_TOKEN` @edit live */
  'vaultToken',
  /** Logs in to Vault with `vault.roleId`. @default `$VAULT_SECRET_ID` @edit live */
  'vaultSecretId',
] as const;

export type SecretKey = (typeof SECRET_KEYS)[number];

// The rules see only that a secret is set, never its value.
const isSet = z.boolean().optional();
const secrets = Object.fromEntries(SECRET_KEYS.map((key) => [key, isSet])) as Record<SecretKey, typeof isSet>;

/** Each type of storage, and the key of its options. */
export const STORAGE_OPTIONS = { local: 'local', 'proxmox-csi': 'proxmoxCsi', 'aws-ebs': 'ebs' } as const;

const storageSchema = z.object({
  /** What makes the volumes. `aws-ebs` is only for a cluster from elsewhere, on EC2. @edit unsafe */
  type: z.enum(['local', 'proxmox-csi', 'aws-ebs', 'existing']).default('local'),
  /**
   * The StorageClass: `node-local`, `proxmox` or `ebs-gp3` unless set. Required for `existing`.
   * @default by `type`
   * @edit unsafe
   */
  className: storageClassName.optional(),
  /** The options of type `local`. */
  local: localSchema.optional(),
  /** Required for type `proxmox-csi`. @edit live */
  proxmoxCsi: proxmoxCsiSchema.optional(),
  /** Required for type `aws-ebs`; see [AWS](aws.md#ebs-volumes). @edit live */
  ebs: ebsSchema.optional(),
});

/** A stack that puts workloads on a cluster from elsewhere. */
export const workloadStackSchema = z.object({
  /**
   * For a stack [without a cluster](configuration.md#on-a-cluster-from-elsewhere): the stack whose `kubeconfig` output
   * to use, as `ORGANIZATION/PROJECT/STACK`. Within this organization and project, its name alone will do.
   * @edit unsafe
   */
  clusterStack: matching(/^[\w.-]+(\/[\w.-]+){0,2}$/, 'a name such as organization/proxmox-eksd/prod').optional(),
  /**
   * The cluster's one StorageClass; see [storage](storage.md). Without this section, RabbitMQ gets node-local volumes.
   */
  storage: storageSchema.optional(),
  /** Imports the cluster into [Rancher](rancher.md). @edit live */
  rancher: rancherSectionSchema.optional(),
  /** Runs [RabbitMQ](rabbitmq.md), with each broker in another zone. */
  rabbitmq: rabbitMqSchema.optional(),
  /** [Operators](operators.md) to deploy, each under a name of your choice. @edit live */
  operators: z.record(dnsLabel, operatorSchema).default({}),
  /** Where downloads come from, in place of the internet; see [mirrors](configuration.md#mirrors). */
  mirrors: mirrorsSchema.prefault({}),
  /** Reads secrets from [Vault](teams.md#secrets-from-vault), in place of the stack file. @edit live */
  vault: vaultSchema
    .extend({
      /** Where each secret is, by its key: any but `vaultToken` and `vaultSecretId`. */
      secrets: z.record(z.enum(STORABLE_SECRETS), vaultEntry),
    })
    .optional(),
  /**
   * [Consent to lose data](operations.md#edits-that-cost-data), as the entries that a refusal prints. Each fits one thing
   * that exists now, and never a later one.
   * @edit live
   */
  allowDataLoss: allowDataLossSchema,
  ...secrets,
});

export const clusterSections = {
  /** The Proxmox cluster that runs the VMs. */
  proxmox: proxmoxSchema,
  /** The network of every node's first interface. */
  network: networkSchema,
  /** What nodes are cloned from. An edit replaces the templates, and no node. @edit new */
  template: templateSchema.prefault({}),
  /** Groups of like VMs, each under its name; see [pools](configuration.md#pools). */
  pools: z.record(dnsLabel, poolSchema),
  /** Puts VMs under [Proxmox's HA](hardware.md#ha), and keeps their control planes on separate hosts. @edit live */
  proxmoxHa: z
    .object({
      /** The names of the pools whose VMs it covers. */
      pools: z.array(dnsLabel).min(1, 'is empty; list at least one pool'),
    })
    .optional(),
  // `checkStack` reads it by the one that its `distribution` names.
  /** Kubernetes itself. Some of its keys depend on `distribution`. */
  cluster: z.union([CLUSTER_SECTIONS['eks-distro'], CLUSTER_SECTIONS.microk8s]),
  /** How Pulumi, and people, log in to the nodes. */
  ssh: sshSchema.prefault({}),
  /** A [firewall](firewall.md) on each node. Each range is an address, `FIRST-LAST` or a CIDR block. @edit live */
  firewall: firewallSchema.optional(),
  /** Lets pods assume [IAM roles](aws.md#roles-for-pods). */
  awsIssuer: issuerSchema.optional(),
};

/** A stack that makes a cluster, and may put workloads on it. */
export const stackSchema = z.object({ ...clusterSections, ...workloadStackSchema.shape });

export type Stack = z.output<typeof stackSchema>;
export type WorkloadStack = z.output<typeof workloadStackSchema>;
