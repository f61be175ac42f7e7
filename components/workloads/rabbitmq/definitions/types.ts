import type { Problem } from '../../../../lib/schema/problems';

export type QueueType = 'quorum' | 'stream' | 'classic';
export type ApplyTo = 'all' | 'queues' | 'quorum_queues' | 'classic_queues' | 'streams' | 'exchanges';

/** Give a whole number above 2^53 as a bigint. */
type Table = Readonly<Record<string, unknown>>;

interface InVhost {
  /** Default: `/`. Created if nothing declares it. */
  readonly vhost?: string;
}

interface Declared extends InVhost {
  readonly name: string;
  /** Default: true. */
  readonly durable?: boolean;
  /** Default: false. */
  readonly auto_delete?: boolean;
  readonly arguments?: Table;
}

interface User {
  readonly name: string;
  /**
   * The password is hashed before it reaches a broker. Without it or `password_hash`, the user has no password login.
   */
  readonly password?: string;
  readonly password_hash?: string;
  /** Default: the algorithm whose hashes have the length of `password_hash`. */
  readonly hashing_algorithm?: `rabbit_password_hashing_${'sha256' | 'sha512' | 'md5'}`;
  /** Default: none. */
  readonly tags?: string | readonly string[];
  readonly limits?: { readonly 'max-connections'?: number; readonly 'max-channels'?: number };
}

interface VhostMetadata {
  readonly description?: string;
  readonly tags?: string | readonly string[];
  /** Default: quorum, which also replaces classic. */
  readonly default_queue_type?: QueueType;
  readonly protected_from_deletion?: boolean;
}

/** `write` and `read` are regular expressions. */
interface Grant extends InVhost {
  readonly user: string;
  readonly write: string;
  readonly read: string;
}

interface Policy extends InVhost {
  readonly name: string;
  readonly pattern: string;
  readonly definition: Table;
  /** Default: all. */
  readonly 'apply-to'?: ApplyTo;
  /** Default: 0. */
  readonly priority?: number;
}

interface Binding extends InVhost {
  readonly source: string;
  readonly destination: string;
  /** Default: queue. */
  readonly destination_type?: 'queue' | 'exchange';
  /** Default: empty. */
  readonly routing_key?: string;
  readonly arguments?: Table;
}

/** RabbitMQ's own export format. By default, a queue is a quorum queue and an exchange is a direct exchange. */
export interface Definitions {
  readonly users?: readonly User[];
  readonly vhosts?: readonly { readonly name: string; readonly metadata?: VhostMetadata }[];
  readonly permissions?: readonly (Grant & { readonly configure: string })[];
  readonly topic_permissions?: readonly (Grant & { readonly exchange: string })[];
  readonly policies?: readonly Policy[];
  readonly parameters?: readonly (InVhost & { component: string; name: string; value: unknown })[];
  readonly global_parameters?: readonly { readonly name: string; readonly value: unknown }[];
  readonly queues?: readonly (Declared & { readonly type?: QueueType })[];
  readonly exchanges?: readonly (Declared & { readonly type?: string; readonly internal?: boolean })[];
  readonly bindings?: readonly Binding[];
}

export interface App {
  readonly name: string;
  readonly vhost: string;
}

export interface DefinitionsContext {
  readonly replicas: number;
  /** The brokers' version, as x.y.z. */
  readonly version: string;
  /** The names of the enabled plugins. */
  readonly plugins: readonly string[];
  /** The admin user's name. */
  readonly username: string;
  /** Further vhosts to create; `/` always exists. */
  readonly vhosts: readonly string[];
  /** Each gets a user of its name, with every permission in its vhost. */
  readonly apps?: readonly App[];
  readonly brokers?: {
    /** The names of the brokers' Service. */
    readonly hosts: readonly string[];
    /** The open ports. */
    readonly ports: readonly number[];
    /** Whether users can also come from elsewhere, such as LDAP. */
    readonly hasOtherUsers: boolean;
    readonly isPasswordGenerated: boolean;
    /** Whether the brokers run the official image as it is. */
    readonly isOfficial: boolean;
  };
}

/** A shovel's or an upstream's login as the admin, and the problem if the admin has another password. */
export interface AdminLogin {
  readonly password: string;
  readonly problem: Problem;
}

export interface PreparedDefinitions {
  /** Every problem that was found. The other fields are reliable only if this is empty. */
  problems: Problem[];
  /** What was converted or dropped, a line for each kind of change. */
  changes: string[];
  /** A line for each queue that is not replicated although there are several brokers, with the reason. */
  unreplicated: string[];
  /** The queues that exist after the import. */
  queues: { vhost: string; name: string; type: QueueType }[];
  vhosts: string[];
  adminLogins: AdminLogin[];
  /**
   * Returns compact JSON that includes the admin and the apps. The salts come from the secret `seed`, so the text is
   * stable. An app without an entry in `appPasswords` can't log in.
   */
  render(this: void, password: string, seed: string, withOwnPolicies?: boolean, appPasswords?: Passwords): string;
}

export type Passwords = Readonly<Record<string, string>>;
