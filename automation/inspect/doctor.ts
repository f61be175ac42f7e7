import { diagnoseProxmox, type Finding, type ProxmoxDiagnosis, readSite } from '../../components/machines/inspect';
import { RANCHER_TOKEN_VARIABLE, rancherProblems } from '../../components/workloads/inspect';
import { secretsInVault, type StackConfig } from '../../config/tooling';
import { probe } from '../../lib/probe';
import { TOKEN_VARIABLE } from '../../lib/proxmox/api';
import { type SavedStack } from '../../lib/pulumi/saved-stack';
import { inProject } from '../../lib/schema/project';
import type { StackClient } from '../client';
import { ifAbsent, savedOrEmpty } from './state';

export interface Diagnosis extends Readonly<ProxmoxDiagnosis> {
  /** Warnings don't count. */
  readonly healthy: boolean;
  /** The sections that were checked. */
  readonly checked: readonly ('proxmox' | 'rancher')[];
}

export interface DoctorInput extends Pick<StackClient, 'dir' | 'env'> {
  readonly settings: StackConfig;
  readonly secrets: Readonly<Record<string, string>>;
  readonly saved: SavedStack;
}

/** Whether Proxmox and Rancher can take what the stack file asks for. Throws a ConfigError if the file is bad. */
export async function doctor(client: StackClient): Promise<Diagnosis> {
  const settings = await client.settings();
  const [secrets, saved] = await Promise.all([client.secrets().catch(ifAbsent({})), savedOrEmpty(client)]);
  return diagnose({ dir: client.dir, env: client.env, settings, secrets, saved });
}

export async function diagnose(patient: DoctorInput): Promise<Diagnosis> {
  const { dir, env, settings, saved } = patient;
  const { clusterStage, rancher, vault } = settings;
  const kept =
    vault &&
    (await probe(
      'Vault',
      inProject(dir, () => secretsInVault(vault, patient.secrets, env)),
    ));
  const secrets = { ...patient.secrets, ...kept?.value };
  const site = clusterStage && inProject(dir, () => readSite(clusterStage, secrets.bastionPrivateKey));
  const [found = { capacity: [], problems: [], warnings: [] }, ofRancher] = await Promise.all([
    site && diagnoseProxmox(site, secrets.proxmoxApiToken ?? env[TOKEN_VARIABLE] ?? '', saved),
    rancherFindings({ ...patient, secrets }),
  ]);
  const problems = [...(kept?.error ? [{ path: 'vault', message: kept.error }] : []), ...found.problems, ...ofRancher];
  const checked = [...(site ? ['proxmox' as const] : []), ...(rancher ? ['rancher' as const] : [])];
  return { healthy: problems.length === 0, checked, ...found, problems };
}

async function rancherFindings({ dir, env, settings: { rancher }, secrets }: DoctorInput): Promise<Finding[]> {
  if (!rancher) return [];
  const token = secrets.rancherToken ?? env[RANCHER_TOKEN_VARIABLE] ?? '';
  const { value, error: fault } = await probe(
    'Rancher',
    inProject(dir, () => rancherProblems(rancher, token)),
  );
  return value ?? [{ path: 'rancher', message: fault }];
}
