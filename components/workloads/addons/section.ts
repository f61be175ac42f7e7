import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import { savedChartVersion } from '../../../lib/kubernetes/chart-version';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { edit } from '../../../lib/schema/edit-cost';
import { chartArtifacts } from '../chart/artifacts';
import { defineWorkload } from '../workload';
import { ADDON_KEYS, chartName, GATEWAY_API, PRESETS, valuesOf } from './presets';
import { type AddonKey, addonsSchema, type EnabledAddons, enabledAddons } from './settings';

export { addonOfChart, addonsInManifest, providedKinds, usesProvidedKinds } from './kinds';
export { ADDON_KEYS, PRESETS, statedServiceType } from './presets';

export const addons = defineWorkload({
  key: 'addons',
  description:
    'This section installs the usual [add-ons](addons.md). Each one is `true`, or a mapping with its settings.',
  schema: edit('live', addonsSchema.optional()),

  // Every rule of the add-ons involves another section, so config/rules/addons.ts applies them.
  validate: () => [],

  artifacts(section, saved) {
    const enabled = enabledAddons(section);
    const { url, sha256 } = GATEWAY_API;
    return [
      ...ADDON_KEYS.filter((key) => enabled[key]).map((key) => artifactsOf(key, enabled, saved)),
      ...(enabled.ingress?.gatewayApi ? [{ files: [{ url, checksum: `sha256:${sha256}` }] }] : []),
    ];
  },
});

function artifactsOf(key: AddonKey, enabled: EnabledAddons, saved: SavedStack): RequiredArtifacts {
  const preset = PRESETS[key];
  const version = enabled[key]?.version ?? savedChartVersion(saved, chartName('addons', key)) ?? preset.version;
  const required = chartArtifacts({ ...preset, release: preset.chart, version, values: valuesOf(key, enabled) });
  if (key !== 'certManager') return required;
  // No pod of the chart has this image. cert-manager starts it for each HTTP-01 challenge.
  const solver = `quay.io/jetstack/cert-manager-acmesolver:v${version.replace(/^v/, '')}`;
  return { ...required, images: [...(required.images ?? []), solver] };
}
