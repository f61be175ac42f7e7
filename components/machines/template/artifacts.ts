import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import type { Source } from '../../../lib/mirrors/download';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { messageOf } from '../../../lib/retry';
import { packagesOf } from './customize';
import { type Build, checksumListOf, DEFAULT_PRESET, imagePin, newestBuild, type PinInputs, PRESETS } from './presets';
import type { TemplateSettings } from './settings';

/** Lists what building the templates downloads: the cloud image, and the packages and images of `customize`. */
export async function templateArtifacts(
  settings: TemplateSettings,
  source: Source,
  saved: SavedStack,
): Promise<RequiredArtifacts> {
  const { customize } = settings;
  const thick = customize && { aptPackages: packagesOf(customize), images: customize.images };
  return { ...(await imageArtifacts(settings, source, saved)), ...thick };
}

/** For a preset, this lists the build that the stack has pinned, or else the newest one, which the stack would pin. */
async function imageArtifacts(
  settings: TemplateSettings,
  source: Source,
  saved: SavedStack,
): Promise<RequiredArtifacts> {
  const { image = DEFAULT_PRESET, existing, refresh } = settings;
  if (existing) return {};
  if (typeof image === 'object')
    return { files: image.url ? [{ url: image.url, checksum: `sha256:${image.sha256}` }] : [] };

  const { index, algorithm } = PRESETS[image];
  const pin = saved
    .all<PinInputs, { result: Build }>(imagePin.kind)
    .find(({ inputs }) => inputs.preset === image && inputs.refresh === refresh);
  try {
    const { url, checksum } = pin?.outputs.result ?? (await newestBuild(image, source));
    return {
      files: [{ url: index }, { url: checksumListOf(image, url) }, { url, checksum: `${algorithm}:${checksum}` }],
    };
  } catch (error) {
    return { files: [{ url: index }], problems: [`The image ${image} is not listed: ${messageOf(error)}`] };
  }
}
