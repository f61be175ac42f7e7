import { diagnoseProxmox, type Finding, type ProxmoxDiagnosis } from '../../components/machines/inspect';
import { diagnoseWorkloads, type WorkloadKey } from '../../components/workloads/inspect';
import { clusterArtifacts, workloadArtifacts, inProject, secretsInVault, type StackConfig } from '../../config/tooling';
import { probe } from '../../lib/probe';
import type { SavedStack } from '../../lib/pulumi/saved-stack';
import { messageOf } from '../../lib/retry';
import type { StackClient } from '../client';
import { type ChartAccess, fetchChart } from './charts';
import { ifAbsent, savedOrEmpty } from './state';

export interface Diagnosis extends Readonly<ProxmoxDiagnosis> {
  /** This is true if there are no problems. Warnings don't count. */
  readonly healthy: boolean;
  /** The sections whose servers were asked. */
  readonly checked: readonly ('proxmox' | WorkloadKey)[];
}

export interface DoctorInput extends Pick<StackClient, 'dir' | 'env'> {
  readonly settings: StackConfig;
  readonly secrets: Readonly<Record<string, string>>;
  readonly saved: SavedStack;
}

/**
 * Checks that Proxmox and Rancher can take what the stack file asks for, and that its download sites answer. Throws a
 * ConfigError if the file itself is invalid.
 */
export async function doctor(client: StackClient): Promise<Diagnosis> {
  const settings = await client.settings();
  const [secrets, saved] = await Promise.all([client.secrets().catch(ifAbsent({})), savedOrEmpty(client)]);
  return diagnose({ dir: client.dir, env: client.env, settings, secrets, saved });
}

export async function diagnose({ dir, env, settings, secrets, saved }: DoctorInput): Promise<Diagnosis> {
  const { clusterStage, parsed } = settings;
  const vault = await inProject(dir, () => probe('Vault', secretsInVault(settings, secrets, env)));
  const context = { secrets: { ...secrets, ...vault.value }, env, saved };
  const [proxmox = { capacity: [], problems: [], warnings: [] }, workloads, downloads] = await inProject(dir, () =>
    Promise.all([
      clusterStage && diagnoseProxmox(clusterStage, context),
      diagnoseWorkloads(parsed, context),
      downloadProblems(settings, saved, { ...context, dir, mirrors: parsed.mirrors }),
    ]),
  );
  const ofVault = vault.error ? [{ path: 'vault', message: vault.error }] : [];
  const problems = [...ofVault, ...proxmox.problems, ...workloads.problems, ...downloads];
  return {
    healthy: problems.length === 0,
    checked: [...(clusterStage ? ['proxmox' as const] : []), ...workloads.checked],
    ...proxmox,
    problems,
    warnings: [...settings.warnings, ...proxmox.warnings],
  };
}

/** Reads the manifests, checksum lists and charts that `up` would read. What hosts and nodes download is not tried. */
async function downloadProblems(settings: StackConfig, saved: SavedStack, access: ChartAccess): Promise<Finding[]> {
  const ofWorkloads = workloadArtifacts(settings, saved);
  const parts = [...(await clusterArtifacts(settings, settings.parsed.mirrors, saved)), ...ofWorkloads];
  const remedy = "check this machine's network and HTTPS_PROXY, or set this key to a mirror that has the file";
  const ofFiles = parts
    .flatMap(({ problems = [] }) => problems)
    .map((cause) => ({ path: 'mirrors.artifacts', message: `\`up\` would fail on a download (${cause}); ${remedy}` }));
  const ofCharts = ofWorkloads
    .flatMap(({ helmCharts = [] }) => helmCharts)
    .map((chart) =>
      fetchChart(chart, access).then(
        () => [],
        (error: unknown) => [
          { path: chart.entry ? `charts.${chart.entry}` : 'mirrors.charts', message: messageOf(error) },
        ],
      ),
    );
  return [...ofFiles, ...(await Promise.all(ofCharts)).flat()];
}
