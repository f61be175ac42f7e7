// Asks each part of a stack what it downloads. Call these inside `inProject`, since they read files of the project.
import { templateArtifacts, VM_ARTIFACTS } from '../components/machines/section';
import { ISSUER_ARTIFACTS } from '../components/workloads/aws/section';
import { WORKLOADS } from '../components/workloads/list';
import type { RequiredArtifacts } from '../lib/contracts/artifacts';
import { artifactSource } from '../lib/mirrors/download';
import type { Mirrors } from '../lib/mirrors/settings';
import type { SavedStack } from '../lib/pulumi/saved-stack';
import { DISTRIBUTIONS } from './distribution';
import { fromEachPool, poolMembers } from './rules/machines';
import type { StackConfig } from './stack';

/** Reads release manifests and checksum lists through `mirrors`, unless the state has pinned what they would say. */
export async function clusterArtifacts(
  { clusterStage }: StackConfig,
  mirrors: Mirrors,
  saved: SavedStack,
): Promise<RequiredArtifacts[]> {
  if (!clusterStage) return [];
  const { parsed: stack, distribution } = clusterStage;
  const source = artifactSource(mirrors);
  const nodes = fromEachPool(stack, (pool, name) => poolMembers(stack, pool, name));
  const [ofTemplate, ofDistribution] = await Promise.all([
    templateArtifacts(stack.template, source, saved),
    DISTRIBUTIONS[distribution].artifacts(stack.cluster, { nodes, source, saved }),
  ]);
  const ofPools = { aptPackages: Object.values(stack.pools).flatMap(({ packages }) => packages) };
  return [VM_ARTIFACTS, ...(stack.awsIssuer ? [ISSUER_ARTIFACTS] : []), ofTemplate, ofPools, ...ofDistribution];
}

export function workloadArtifacts(
  { parsed }: StackConfig,
  saved: SavedStack,
  mirrors: Mirrors = parsed.mirrors,
): RequiredArtifacts[] {
  return WORKLOADS.flatMap((workload) => {
    const section = parsed[workload.key];
    return section ? workload.artifacts(section, saved, mirrors) : [];
  });
}
