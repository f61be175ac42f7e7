// A step is a Pulumi resource whose create, update and delete are this package's own code. This file has what the steps
// share with the plan and the progress view: their kinds, the inputs that outsiders read, and the decisions to disrupt.
// Kinds and input keys are saved in every stack's state, so they can't be renamed.
import type { Grant } from './access';
import type { DiskPlan } from './data-disks';
import type { Release } from './distribution';
import type { Trip } from './maintenance';
import type { SystemSettings } from './node';

export interface StepWords {
  /** What the step maintains, for the plan. A step that only checks, records or waits has no label. */
  readonly label?: string;
  /** What the step is doing during each operation, for the progress view. An operation that does no work has none. */
  readonly create?: string;
  readonly update?: string;
  readonly delete?: string;
  /** True if there is one such step for each node. */
  readonly perNode?: true;
}

const always = (activity: string): StepWords => ({ create: activity, update: activity });

export const STEPS = {
  // Machines
  VmClaim: {},
  ImagePin: { label: 'the cloud image' },
  TemplateBuild: { label: 'the built template', ...always('building the template') },
  MemberClaim: { perNode: true },
  VmDisks: { perNode: true, label: 'disks', update: 'updating its disks', delete: 'setting its data disks aside' },
  KeptDisks: { perNode: true, update: 'attaching its kept data disks' },
  VmRestart: { perNode: true, update: 'restarting the VM' },
  Itinerary: { perNode: true, update: 'starting the VM' },
  VmMove: { perNode: true, ...always('moving the VM') },
  HostKey: { perNode: true },
  Firewall: { perNode: true, label: 'firewall rules', ...always('loading its firewall rules') },
  SettingsClaim: { perNode: true, delete: 'undoing its packages, modules and sysctls' },
  Settings: { perNode: true, ...always('applying its packages, modules and sysctls') },
  HaRule: { label: 'the HA rule' },
  HaResource: { perNode: true, label: 'HA resources' },

  // Clusters
  Cluster: {},
  Charter: {},
  Release: {},
  Crictl: {},
  Member: { perNode: true, delete: 'draining, and leaving the cluster' },
  Reset: { perNode: true, delete: 'resetting the machine' },
  SnapReset: { perNode: true, delete: 'resetting the machine' },
  Ticket: { perNode: true },
  Join: { perNode: true, create: 'joining the cluster' },
  PatchDownload: always("downloading the nodes' updates"),
  FirstPatch: { perNode: true, ...always('updating its packages') },
  Patch: { perNode: true, ...always('updating its packages') },
  Drain: { perNode: true, update: 'draining' },
  Reboot: { perNode: true, ...always('restarting for its updates') },
  Node: { perNode: true, update: 'returning to service' },
  Departure: { perNode: true, ...always('draining') },
  Return: { perNode: true, update: 'returning from maintenance' },
  ServingSwitch: { delete: 'restarting the kubelets in turn, with self-signed certificates' },
  NodeAddresses: {},
  ServingCertificates: always('getting the kubelets their serving certificates'),
  Upload: { create: 'uploading the snapshot' },
  RestoreStart: {},
  KeysBegin: {},
  KeysTrust: always('making the nodes trust both the old and the new keys'),
  KeysSwitch: always('switching the nodes to their new certificates'),
  KeysPods: always('restarting the pods that may call the API'),
  KeysCommit: {},
  KeysDrop: always('making the nodes refuse the replaced keys'),
  Keyring: {},
  EncryptionRead: always('giving each API server the encryption key'),
  EncryptionRewrite: always('rewriting the Secrets, and dropping the earlier encryption keys'),
  AdminGrant: {},
  AdminRevocation: {},
  Addons: { label: 'the add-ons', ...always('enabling the add-ons') },
  Ready: { create: 'waiting for the nodes to be Ready' },
  Connection: {},

  // Workloads
  Namespace: { label: 'the namespace' },
  Reservation: {},
  ServedKinds: {},
  Volumes: { delete: 'waiting for its volumes to be deleted' },
  DefaultClass: {},
  AddonPreflight: always('checking that the cluster suits the add-ons'),
  GatewayApi: { label: "the Gateway API's CRDs", ...always("installing the Gateway API's CRDs") },
  Webhook: always('waiting for its webhook to answer'),
  PrivateCa: always('waiting for the private CA'),
  IngressAddress: always("waiting for the ingress's address"),
  Terms: {},
  Claim: { label: "the brokers' volumes", delete: "releasing the brokers' volumes" },
  Gate: { update: 'waiting until a broker can restart' },
  Ledger: {},
  Definitions: { update: 'applying the definitions to the running brokers' },
  Brokers: always('waiting for the brokers to form a cluster'),
  RancherClaim: {},
  RancherLeftovers: { delete: "removing Rancher's objects from the cluster" },
  RancherCluster: {
    label: "the cluster's entry in Rancher",
    ...always('registering the cluster'),
    delete: 'removing the cluster from Rancher',
  },
  RancherAgent: { label: "Rancher's agent", ...always('waiting for the agent to connect') },
  OperatorTerms: {},
  OperatorNamespace: { label: 'the namespace' },
  Manager: always('waiting for the operator to be ready'),
  Schema: {},
  Condition: always('waiting for its custom resources'),
  ChartNamespace: { label: 'the namespace' },
  ChartName: { delete: "deleting the chart's volumes" },
  ChartRevision: always('preparing the chart and its CRDs'),
  ChartData: {},
  AccessAccounts: { create: 'creating the accounts', update: 'updating the accounts', delete: 'deleting the accounts' },
  AccessRoles: { ...always('binding the roles'), delete: 'ending the logins' },
} as const satisfies Record<string, StepWords>;

export type StepKind = keyof typeof STEPS;

/** The shell scripts that run on a node over SSH, each with what it is doing and what the plan calls it. */
export const NODE_SCRIPTS = {
  contact: { activity: 'waiting for SSH', label: 'the pinned host key' },
  key: { activity: 'installing the new SSH key', label: "the stack's SSH key" },
  guest: { activity: 'setting up SSH keys and disks', label: 'SSH keys and mounts' },
  prepare: { activity: 'installing packages and staging files', label: 'staged files' },
  join: { activity: 'joining the cluster', label: 'the membership' },
  configure: { activity: 'applying the new configuration', label: 'the configuration' },
  approver: {
    activity: "installing the approver of kubelets' certificates",
    label: "the approver of kubelets' certificates",
  },
  timers: { activity: 'installing the snapshot and certificate timers', label: 'snapshot and certificate timers' },
} as const;

export type NodeScript = keyof typeof NODE_SCRIPTS;

export interface NodeRef {
  readonly name: string;
  readonly address: string;
  readonly controlPlane: boolean;
}

export interface NodeIdentity {
  readonly node: NodeRef;
  /** Changes when the node's machine is rebuilt. */
  readonly incarnation: string;
}

export interface Revisions {
  /** A digest of the settings that the node should have. It is secret, as those include passwords. */
  readonly revision: string;
  /** The `revision` with which the node joined. */
  readonly joinedWith: string;
  /** A digest of the machine's settings that need a restart. */
  readonly restartRevision: string;
  /** The result of the node's Patch step: the boot ID and the counter with which it last asked for a restart. */
  readonly rebootRequest?: string;
}

export interface DiskSpec {
  readonly slot: string;
  readonly datastore: string;
  readonly sizeGiB: number;
  readonly mount?: string;
}

export interface BrokerSetRef {
  readonly namespace: string;
  readonly name: string;
  readonly replicas: number;
}

/** The inputs that the plan reads. Each step's own input type extends its entry, so the two can't drift apart. */
export interface StepInputs {
  MemberClaim: {
    readonly name: string;
    readonly builtIn: { readonly role: string };
    readonly disks: readonly DiskSpec[];
    readonly diskPlan?: DiskPlan;
  };
  VmDisks: { readonly disks: readonly DiskSpec[]; readonly diskPlan?: DiskPlan };
  VmRestart: { readonly incarnation: string; readonly revision: string };
  SettingsClaim: { readonly name: string; readonly incarnation: string; readonly settings: SystemSettings };
  /** `attempt` is the result of the node's SettingsClaim step. */
  Settings: StepInputs['SettingsClaim'] & { readonly attempt: string };
  Itinerary: { readonly name: string; readonly trip: Trip };
  VmMove: StepInputs['Itinerary'];
  Departure: { readonly node: NodeRef; readonly trip: Trip };
  Return: { readonly node: NodeRef; readonly isAway: boolean };
  Member: NodeIdentity;
  /** `counter` is the node's `patch`. */
  Patch: NodeIdentity & { readonly counter: number };
  Reboot: NodeIdentity & Pick<Revisions, 'rebootRequest'>;
  Drain: NodeIdentity &
    Revisions & {
      readonly release: Release;
      /** The settings that the plan names when they roll the node, each with a digest of its value. */
      readonly features?: Readonly<Record<string, string>>;
    };
  Node: NodeIdentity & {
    /** The result of the node's Drain step, which is new after each drain. */
    readonly drained: string;
    readonly labels: Readonly<Record<string, string>>;
    readonly taints: readonly object[];
  };
  /** `generation` is the value of `rotateCa`. `from` equals it unless the run has a rotation to do. */
  KeysBegin: { readonly from: number; readonly generation: number };
  /** `key` is a place in the cluster's keyring, and `restores` counts the restores since that was created. */
  EncryptionRead: { readonly key: number; readonly restores: number };
  /** `attempt` is the result of the EncryptionRead step, and `rotation` the value of the counter. */
  EncryptionRewrite: { readonly attempt: string; readonly rotation: number };
  DefaultClass: { readonly className: string };
  AccessAccounts: { readonly grants: readonly Grant[] };
  AccessRoles: { readonly grants: readonly Grant[] };
  Claim: BrokerSetRef & { readonly sizeGiB: number; readonly keepData: boolean };
  Gate: BrokerSetRef & {
    readonly version: string;
    /** A digest of the brokers' pod template. */
    readonly revision: string;
    readonly force: boolean;
  };
}

/**
 * These inputs say what a run has found in Proxmox, and have these values when the VM is intact. They change to them in
 * the first run after the VM is created, and the steps do no work for that change.
 */
export const FOUND_INTACT = { taken: true, standing: 'ours', isBuilt: true } as const;

export type DrainDecisionInputs = Revisions & Pick<NodeIdentity, 'incarnation'>;

/** Whether the Drain step drains its node. `olds` is undefined when the step is created. */
export function willDrain(olds: DrainDecisionInputs | undefined, news: DrainDecisionInputs): boolean {
  if (willReboot(olds, news)) return true;
  // A new machine needs a drain only if the settings were edited after it joined, in a run that then failed.
  if (olds?.incarnation !== news.incarnation) return news.joinedWith !== news.revision;
  return olds.revision !== news.revision || olds.restartRevision !== news.restartRevision;
}

/** Whether the Patch step updates the packages of a node that has joined. Lowering the counter does nothing. */
export const willPatch = (olds: { counter: number } | undefined, news: { counter: number }): boolean =>
  news.counter > (olds?.counter ?? 0);

/** Whether the node is drained and restarted for its updates. */
export const willReboot = (olds: { rebootRequest?: string } | undefined, news: { rebootRequest?: string }): boolean =>
  Boolean(news.rebootRequest) && news.rebootRequest !== olds?.rebootRequest;

/** Whether the VmRestart step restarts its VM. A rebuilt VM has already booted with the new settings. */
export const willRestartVm = (olds: StepInputs['VmRestart'], news: StepInputs['VmRestart']): boolean =>
  olds.revision !== news.revision && olds.incarnation === news.incarnation;

/** Whether the EncryptionRead step begins a rewrite of the Secrets. `olds` is undefined when the step is created. */
export const willRewriteSecrets = (
  olds: StepInputs['EncryptionRead'] | undefined,
  news: StepInputs['EncryptionRead'],
): boolean => news.key !== (olds?.key ?? 0) || news.restores !== (olds?.restores ?? 0);

export const willRestartBrokers = (olds: StepInputs['Gate'], news: StepInputs['Gate']): boolean =>
  olds.revision !== news.revision;

/** Whether the delete of a broker's Claim step also deletes the PersistentVolumeClaim. */
export const willDeleteClaim = ({ keepData }: StepInputs['Claim']): boolean => !keepData;

/** Whether brokers can refill a lost volume's quorum queues, given how many of them still hold a copy. */
export const holdsMajority = (copies: number, replicas: number): boolean => copies > replicas / 2;
