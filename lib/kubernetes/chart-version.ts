import { componentType } from '../contracts/names';
import { savedStack } from '../pulumi/outputs';
import { nameOf, type SavedStack } from '../pulumi/saved-stack';

interface SavedRelease {
  readonly version?: string;
}

/**
 * Returns the chart version of the named Helm release in the stack's state. The version in a step that follows
 * the release comes first, because the release also saves the version of a failed upgrade.
 */
export function savedChartVersion(saved: SavedStack, name: string): string | undefined {
  // A HelmChart that is in no other component is the user's, and may have any name.
  const savedBy = (kind: string): SavedRelease | undefined =>
    saved
      .all<object, SavedRelease>(kind)
      .find(({ urn }) => nameOf(urn) === name && !urn.includes(`::${componentType('HelmChart')}$`))?.outputs;
  return (
    saved.outputsOf<{ chartVersion?: string }>('Volumes', name)?.chartVersion ??
    (savedBy('ChartData') ?? savedBy('helm.sh/v3:Release'))?.version
  );
}

/** A chart stays at the version that the stack first installed, until the user sets another. */
export async function chartVersion(name: string, given: string | undefined, firstVersion: string): Promise<string> {
  return given ?? savedChartVersion(await savedStack(), name) ?? firstVersion;
}
