import deepmerge from 'deepmerge';
import type { z } from 'zod';
import { type Mirrors, mirrorsSchema } from '../../../lib/mirrors/settings';
import { type EditCost, valuesWithCost } from '../../../lib/schema/edit-cost';
import { readClusterFiles } from './cluster-files';
import type { CommonSettings } from './settings';

// The revisions of running clusters include these keys even at their defaults. Any edit of these two constants
// drains every node of every stack, so a new key never belongs here.
const EVERY_NODE_DEFAULTS = { registries: {}, kubelet: { extraArgs: {} } };
const CONTROL_PLANE_DEFAULTS = {
  apiServer: { extraArgs: {} },
  controllerManager: { extraArgs: {} },
  scheduler: { extraArgs: {} },
  extraSans: [],
};

/**
 * The settings that roll this node when they change: every key that `schema` or the mirrors declare with
 * `edit('roll', …)` and, on a control plane, with `edit('roll-control-planes', …)`. A key counts only while it differs
 * from its default, so adding one to a schema rolls no existing cluster.
 */
export function settingsThatRoll(
  schema: z.ZodObject,
  settings: Pick<CommonSettings, 'files'> & { readonly mirrors: Mirrors },
  controlPlane: boolean,
): object {
  const costs: EditCost[] = controlPlane ? ['roll', 'roll-control-planes'] : ['roll'];
  // The callers add the certificates in `caFile`, so that moving the file rolls nothing.
  const { caFile, ...mirrors } = settings.mirrors;
  return deepmerge.all([
    EVERY_NODE_DEFAULTS,
    controlPlane ? CONTROL_PLANE_DEFAULTS : {},
    mirrors.proxy ? { proxy: { noProxy: [] } } : {},
    valuesWithCost(costs, mirrorsSchema, mirrors),
    valuesWithCost(costs, schema, { ...settings, files: controlPlane ? readClusterFiles(settings) : {} }),
  ]);
}
