import type * as pulumi from '@pulumi/pulumi';
import type { Role } from '../schema/kubernetes';
import type { SshConnection } from '../ssh/connection';

export const MAX_NODES = 1000;

/** A machine for a cluster. A VmPool makes these, but any Debian or Ubuntu machine with SSH will do. */
export interface ClusterNode {
  /** The Kubernetes node's name. */
  readonly name: string;
  /** Names the node's resources, and so must never change. Default: `name`. */
  readonly id?: string;
  readonly address: string;
  readonly role: Role;
  /** The failure domain, for `topology.kubernetes.io/zone`. */
  readonly zone?: pulumi.Input<string>;
  /** Gives the Node's `spec.providerID`. Kubernetes takes it only once, so a later change waits for a rebuild. */
  readonly providerId?: (region: string) => string;
  readonly labels?: Readonly<Record<string, string>>;
  /** Each as `key=value:Effect`. */
  readonly taints?: readonly string[];
  readonly connection: SshConnection;
  /** Changes when the machine is rebuilt. A machine without one outlives its membership, and is reset on leaving. */
  readonly incarnation?: pulumi.Input<string>;
  /** Changes when a rebuild is asked for, so that the preview can refuse an unsafe one. */
  readonly generation?: string;
  readonly restart?: Restart;
  /** True if this run makes the machine, which then has nothing to disrupt and need not wait for a turn. */
  readonly isNew?: Promise<boolean>;
  /** True if this run replaces the machine that the node had, and so wipes its disks. Default: `generation` changes. */
  readonly isRebuilt?: Promise<boolean>;
  /** Refuses a VIP that something holds, before any machine boots. To be called as the cluster is constructed. */
  readonly requireFreeVip?: (vip: string, apiPort: number, isNewCluster: Promise<boolean>) => void;
  /** Makes a rebuild wait for `step`. To be called as the cluster is constructed. */
  readonly hold?: (step: pulumi.Resource) => void;
  /** Makes the node's firewall admit packets that are addressed to pods. To be called as the cluster is constructed. */
  readonly admitPodTraffic?: (podSubnet: string) => void;
}

/** A restart from outside the guest, which applies the settings that wait for one. */
export interface Restart {
  /** Changes when a restart is due. */
  readonly revision: pulumi.Input<string>;
  /** Declares a resource that restarts the machine when `revision` changes, and does nothing when it is created. */
  declare(name: string, options: pulumi.CustomResourceOptions): pulumi.Resource;
}
