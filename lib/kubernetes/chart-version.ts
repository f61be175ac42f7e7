import { savedStack } from '../pulumi/outputs';
import type { SavedStack } from '../pulumi/saved-stack';

interface SavedRelease {
  readonly version?: string;
}

/** The version of the Helm release of this name. A storage's last step knows it better, as a failed upgrade is saved too. */
export const savedChartVersion = (saved: SavedStack, name: string): string | undefined =>
  saved.outputsOf<{ chartVersion?: string }>('Volumes', name)?.chartVersion ??
  saved.outputsOf<SavedRelease>('helm.sh/v3:Release', name)?.version;

/** A chart stays at the version that the stack first got, until the operator names another. */
export async function chartVersion(name: string, given: string | undefined, firstVersion: string): Promise<string> {
  return given ?? savedChartVersion(await savedStack(), name) ?? firstVersion;
}
