import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LabError } from '../errors';
import type { HypervisorName } from '../guest/hypervisors';
import { paths } from '../paths';

export interface Secrets {
  readonly passphrase: string;
  /** The API token, as `user@realm!id=secret`. */
  readonly proxmoxToken: string;
  readonly rancherToken: string;
  readonly registryPassword: string;
}

/** What the lab's commands need to know about the lab that runs. */
export interface LabRecord {
  /** Every process of this run has the ID in its environment, so that a reused PID is not mistaken for one of them. */
  readonly runId: string;
  /** The process that holds the namespaces. */
  readonly pid: number;
  readonly hypervisor: HypervisorName;
}

export const RUN_VARIABLE = 'PROXMOX_EKSD_LAB_RUN';
const secretsFile = join(paths.stateDir, 'secrets.json');

export function makeSecrets(): void {
  const password = (): string => randomBytes(16).toString('hex');
  const secrets: Secrets = {
    passphrase: password(),
    proxmoxToken: `pulumi@pve!lab=${randomUUID()}`,
    rancherToken: `token-lab:${password()}`,
    registryPassword: password(),
  };
  writeFileSync(secretsFile, JSON.stringify(secrets), { mode: 0o600 });
}

export function readSecrets(): Secrets {
  return JSON.parse(readFileSync(secretsFile, 'utf8')) as Secrets;
}

export function readRecord(): LabRecord | undefined {
  return existsSync(paths.record) ? (JSON.parse(readFileSync(paths.record, 'utf8')) as LabRecord) : undefined;
}

export function belongsTo({ runId }: Pick<LabRecord, 'runId'>, pid: number): boolean {
  try {
    return readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(`${RUN_VARIABLE}=${runId}`);
  } catch {
    return false;
  }
}

export function runningLab(): LabRecord {
  const record = readRecord();
  if (record && belongsTo(record, record.pid)) return record;
  throw new LabError('The lab is not running. Start it with: npm run -s lab -- up');
}

export function status(): 'up' | 'down' | 'broken' {
  if (!existsSync(paths.stateDir)) return 'down';
  const record = readRecord();
  return record && belongsTo(record, record.pid) && existsSync(paths.ready) ? 'up' : 'broken';
}
