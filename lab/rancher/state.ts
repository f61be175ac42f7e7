import { randomBytes } from 'node:crypto';
import type { Tunnel } from './tunnel';

export class RancherError extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    readonly fieldName?: string,
  ) {
    super('');
  }
}

export interface Spec {
  name: string;
  description?: string;
  labels?: Record<string, string>;
  agentEnvVars?: { name: string; value: string }[];
}

export interface Registration {
  token: string;
  /** How often it was asked for. It goes through each unfinished form once. */
  reads: number;
}

export interface Cluster {
  readonly id: string;
  spec: Spec;
  reads: number;
  /** By name. */
  readonly registrations: Map<string, Registration>;
  readonly tunnels: Set<Tunnel>;
  /** Set once a call through an agent has succeeded. */
  isImported?: boolean;
  isRemoving?: boolean;
  /** The manifest that Rancher itself last applied. */
  deployed?: string;
}

export interface Fault {
  readonly method: string;
  readonly path: string;
  /** Without one, the request takes effect and its connection is cut. */
  readonly status?: number;
}

/** All that an admin, another version or bad luck can change. */
export interface Conditions {
  settings: Record<string, string>;
  apiTokens: string[];
  /** Whether a cluster that is gone gives 404, or 403. */
  seesAllClusters: boolean;
  pageSize: number;
  makesDefaultToken: boolean;
  /** As Rancher does up to 2.12. */
  namespaceFinalizers: boolean;
  cleanupSeconds: number;
  /** Each fails the next request that it matches. */
  faults: Fault[];
}

export interface State extends Conditions {
  readonly clusters: Map<string, Cluster>;
  readonly tls: { readonly key: string; readonly cert: string; readonly ca: string };
}

export function stockState(tls: State['tls'], apiToken: string): State {
  return {
    settings: { 'server-url': '', 'agent-tls-mode': 'strict', cacerts: tls.ca.trim() },
    apiTokens: [apiToken],
    seesAllClusters: true,
    pageSize: 1000,
    makesDefaultToken: true,
    namespaceFinalizers: false,
    cleanupSeconds: 60,
    faults: [],
    clusters: new Map(),
    tls,
  };
}

export const randomText = (length: number): string => randomBytes(length).toString('hex').slice(0, length);
