// `npm run docs` makes docs/reference.md from the JSDoc of each key, here and in the schemas that this file imports.
import { z } from 'zod';
import { firewallSchema } from '../components/machines/firewall/settings';
import { networkSchema } from '../components/machines/network/settings';
import { sshSchema } from '../components/machines/ssh-access/settings';
import { templateSchema } from '../components/machines/template/settings';
import { poolSchema } from '../components/machines/vm-pool/settings';
import { issuerSchema } from '../components/workloads/aws/settings';
import { WORKLOAD_SCHEMAS } from '../components/workloads/list';
import { allowDataLossSchema } from '../lib/data-loss/consent';
import { mirrorsSchema } from '../lib/mirrors/settings';
import { proxmoxSchema } from '../lib/proxmox/settings';
import { edit } from '../lib/schema/edit-cost';
import { dnsLabel, matching } from '../lib/schema/fields';
import { knownKey } from '../lib/schema/normalize';
import { vaultEntry, vaultSchema } from '../lib/vault/settings';
import { clusterSectionSchema } from './distribution';

// The checks see only that a secret is set, never its value.
const isSet = z.boolean().optional();

/** The secrets that can come from Vault. */
const storableSecrets = z.object({
  /** The API token with which Pulumi logs in to Proxmox, as `user@realm!id=secret`. @default `$PROXMOX_VE_API_TOKEN` */
  proxmoxApiToken: edit('live', isSet),
  /** The private key that logs in to `ssh.bastion`. It must not have a passphrase. */
  bastionPrivateKey: edit('live', isSet),
  /** The password of each entry of `mirrors.registries` that has a `username`, as JSON such as `{"docker.io": "…"}`. */
  registryPasswords: edit('roll', isSet),
  /** The password that goes with `mirrors.proxy.username`. */
  proxyPassword: edit('roll', isSet),
  /** The secret access key that goes with `cluster.backup.s3.accessKeyId`. */
  s3SecretAccessKey: edit('live', isSet),
  /**
   * The text of a kubeconfig, in place of `clusterStack`. Its current context is used, and may run a helper such as
   * `aws`. New credentials apply in place. A kubeconfig of another cluster needs an entry in `allowDataLoss`.
   */
  kubeconfig: edit('live', isSet),
  /** The Proxmox API token of the CSI plugin. Give the plugin a token of its own, since it is stored in the cluster. */
  proxmoxCsiToken: edit('live', isSet),
  /**
   * The API token of a Rancher user who may create clusters, as `token-xxxxx:SECRET` or `ext/NAME:SECRET`.
   * @default `$RANCHER_TOKEN_KEY`
   */
  rancherToken: edit('live', isSet),
  /** The password of RabbitMQ's admin user. @default generated */
  rabbitmqPassword: edit('live', isSet),
  /** The Erlang cookie that the brokers share. It has 20 to 255 ASCII characters and no spaces. @default generated */
  rabbitmqCookie: edit('never', isSet),
  /** The private key that goes with `rabbitmq.tls.certFile`, as PEM. */
  rabbitmqTlsKey: edit('brokers', isSet),
  /** The password of each entry of `operators` that has a `login`, as JSON such as `{"guestbook": "…"}`. */
  operatorPasswords: edit('live', isSet),
  /** The password of each entry of `charts` that has a `login`, as JSON such as `{"shop": "…"}`. */
  chartPasswords: edit('live', isSet),
  /** [Secret values](charts.md#secrets) for entries of `charts`, as JSON or YAML such as `{"shop": {"key": "…"}}`. */
  chartValues: edit('live', isSet),
});

const secrets = z.object({
  ...storableSecrets.shape,
  /** The token that logs in to Vault, if there is no role ID. @default `$VAULT_TOKEN` */
  vaultToken: edit('live', isSet),
  /** The AppRole secret ID that logs in to Vault together with `vault.roleId`. @default `$VAULT_SECRET_ID` */
  vaultSecretId: edit('live', isSet),
});

export const SECRET_KEYS = secrets.keyof().options;
export type SecretKey = (typeof SECRET_KEYS)[number];

/** The secret that a top-level key stands for, in any letter case. */
export const secretKeyOf = (typed: string): SecretKey | undefined => knownKey(typed, SECRET_KEYS);

/** A stack that deploys workloads to a cluster from elsewhere. */
export const workloadStackSchema = z.object({
  /**
   * This names the stack whose `kubeconfig` output a stack
   * [without a cluster](configuration.md#on-a-cluster-from-elsewhere) uses, as `ORGANIZATION/PROJECT/STACK`. Within one
   * organization and project, the stack's name is enough.
   */
  clusterStack: edit(
    'unsafe',
    matching(/^[\w.-]+(\/[\w.-]+){0,2}$/, 'a name such as organization/proxmox-eksd/prod').optional(),
  ),
  ...WORKLOAD_SCHEMAS,
  /** This section says where downloads come from in place of the internet; see [mirrors](configuration.md#mirrors). */
  mirrors: mirrorsSchema.prefault({}),
  /** This section reads secrets from [Vault](teams.md#secrets-from-vault) instead of the stack file. */
  vault: edit(
    'live',
    vaultSchema
      .extend({
        /** This says where each secret is in Vault, by its key. `vaultToken` and `vaultSecretId` can't be there. */
        secrets: z.partialRecord(storableSecrets.keyof(), vaultEntry),
      })
      .optional(),
  ),
  /**
   * This list gives your [consent to lose data](operations.md#edits-that-cost-data). Copy its entries from the message
   * that refused the edit. Each entry covers one thing that exists now, and never a later one of the same name.
   */
  allowDataLoss: edit('live', allowDataLossSchema),
  ...secrets.shape,
});

/** A stack that has any of these sections creates a cluster. */
export const clusterSections = z.object({
  /** This section describes the Proxmox cluster that runs the VMs. */
  proxmox: proxmoxSchema,
  /** This section describes the network of every node's first interface. */
  network: networkSchema,
  /** Nodes are cloned from the templates that this section describes. An edit replaces the templates, but no node. */
  template: edit('new', templateSchema.prefault({})),
  /** Each pool is a group of VMs with the same settings, under its name; see [pools](configuration.md#pools). */
  pools: z.record(dnsLabel, poolSchema),
  /** This section puts VMs under [Proxmox's HA](hardware.md#ha), and keeps the control planes on separate hosts. */
  proxmoxHa: edit(
    'live',
    z
      .object({
        /** The names of the pools whose VMs Proxmox restarts when their host fails. */
        pools: z.array(dnsLabel).min(1, 'is empty; list at least one pool'),
      })
      .optional(),
  ),
  /** This section configures Kubernetes itself. Some of its keys depend on `distribution`. */
  cluster: clusterSectionSchema,
  /** This section says how Pulumi and people log in to the nodes. */
  ssh: sshSchema.prefault({}),
  /** This section puts a [firewall](firewall.md) on each node. Each range is an address, `FIRST-LAST` or a CIDR block. */
  firewall: edit('live', firewallSchema.optional()),
  /** This section lets pods assume [IAM roles](aws.md#roles-for-pods). */
  awsIssuer: issuerSchema.optional(),
});

/** A stack that creates a cluster, and may deploy workloads to it. */
export const stackSchema = z.object({ ...clusterSections.shape, ...workloadStackSchema.shape });

/** The sections with proper keys and scalars but no defaults, which is how components take their arguments. */
export type StackInput = z.input<typeof stackSchema>;

/** The sections with their defaults and with parsed values, such as sizes as numbers. */
export type Stack = z.output<typeof stackSchema>;
export type WorkloadStack = z.output<typeof workloadStackSchema>;
