/** `destructive` deletes data. An outage alone is a `change`. */
export type Outcome = 'unchanged' | 'change' | 'destructive' | 'error';

export type NodeAction = 'add' | 'upgrade' | 'restart' | 'reconfigure' | 'resume' | 'rebuild' | 'remove';

export interface NodeChange {
  readonly name: string;
  readonly controlPlane: boolean;
  readonly action: NodeAction;
  readonly drained: boolean;
  /** Whether its VM is shut down and started, as an upgrade with a resize also does. */
  readonly restarted: boolean;
  /** Such as `memory 4 GiB → 6 GiB`. */
  readonly details: readonly string[];
}

/** A stage ends before the next begins, except that rolls don't wait for joins. */
export interface Stage {
  readonly kind: 'join' | 'roll' | 'leave';
  /** In their order. Those that leave have none, and a control plane among them goes alone. */
  readonly nodes: readonly NodeChange[];
  /** How many of them may be under way at once. */
  readonly atOnce: number;
}

export interface Quorum {
  /** `etcd`, or `RabbitMQ NAMESPACE/NAME`. */
  readonly service: string;
  readonly verdict: 'kept' | 'at-risk' | 'lost';
  readonly reason: string;
}

export interface Size {
  readonly cores: number;
  readonly memoryGiB: number;
  readonly diskGiB: number;
}

/** What the pools' VMs take of a Proxmox host. */
export interface HostChange {
  readonly host: string;
  readonly before: Size;
  readonly after: Size;
}

export type Operation = 'create' | 'update' | 'replace' | 'delete';

export interface ResourceChange {
  readonly operation: Operation;
  readonly type: string;
  readonly name: string;
  /** The inputs that change, as `path: old → new`, with secrets masked. */
  readonly properties: readonly string[];
}

/** What `up` would do. Plain JSON. After an error, it holds only the messages and the resources met until then. */
export interface Plan {
  readonly stack: string;
  readonly outcome: Outcome;
  readonly errors: readonly string[];
  readonly stages: readonly Stage[];
  readonly quorum: readonly Quorum[];
  readonly dataLoss: readonly string[];
  readonly hosts: readonly HostChange[];
  readonly other: readonly string[];
  /** What a refresh found changed outside Pulumi. */
  readonly drift: readonly string[];
  readonly warnings: readonly string[];
  readonly resources: readonly ResourceChange[];
}
