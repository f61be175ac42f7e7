import { savedStack } from '../pulumi/outputs';
import type { SavedStack } from '../pulumi/saved-stack';

interface SavedRelease {
  readonly version?: string;
}

/**
 * Returns the chart version of the named Helm release in the stack's state. The version in a step that follows
 * the release comes first, because the release also saves the version of a failed upgrade.
 */
export const savedChartVersion = (saved: SavedStack, name: string): string | undefined =>
  saved.outputsOf<{ chartVersion?: string }>('Volumes', name)?.chartVersion ??
  saved.outputsOf<SavedRelease>('ChartData', name)?.version ??
  saved.outputsOf<SavedRelease>('helm.sh/v3:Release', name)?.version;

/** A chart stays at the version that the stack first installed, until the user sets another. */
export async function chartVersion(name: string, given: string | undefined, firstVersion: string): Promise<string> {
  return given ?? savedChartVersion(await savedStack(), name) ?? firstVersion;
}
