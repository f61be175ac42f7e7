import * as pulumi from '@pulumi/pulumi';
import { digest } from '../../../lib/digest';
import { Step } from '../../../lib/pulumi/step';
import { resolveLogin } from '../../../lib/ssh/connection';
import { type PendingValues, remoteStep } from '../../../lib/ssh/remote-step';
import type { Script, ScriptValues } from '../../../lib/ssh/script';
import { type CheckedNode, isControlPlane } from '../shared/args';
import type { Settings } from './args';
import { snapshotUpload } from './machine-steps';
import { restoreStart } from './restore-guards';
import type { ScriptInputs } from './script-inputs';
import { SCRIPTS } from './scripts';

const UPLOADED = '/var/lib/proxmox-eksd/uploaded.db';

/** Is in the names of a restore's steps, which is what makes each restore run once. */
export const restoreId = ({ restore }: Settings): string | undefined => restore && digest(restore).slice(0, 8);

export interface Prepared {
  readonly node: CheckedNode;
  readonly prepare: pulumi.Resource;
}

/** Fetches and checks the snapshot, stops every control plane, and founds the cluster anew on the first. */
export function declareRestore(
  name: string,
  controlPlanes: readonly Prepared[],
  inputs: ScriptInputs,
  s3: PendingValues,
  options: pulumi.CustomResourceOptions,
): pulumi.Resource {
  const { restore: source = {}, nodes } = inputs.settings;
  const first = (controlPlanes[0] as Prepared).node;
  const after = (...dependsOn: pulumi.Resource[]): pulumi.CustomResourceOptions =>
    pulumi.mergeOptions(options, { dependsOn });
  // No triggers: a control plane that is lost later must join, not restore the cluster again.
  const step = (
    part: string,
    machine: CheckedNode,
    script: Script,
    values: pulumi.Input<ScriptValues>,
    ...before: pulumi.Resource[]
  ): pulumi.Resource =>
    remoteStep(`${name}-${part}`, { machine, script, values, once: true, triggers: [] }, after(...before));

  const prepared = controlPlanes.map(({ prepare }) => prepare);
  const { file } = source;
  const uploads = file
    ? [
        new Step(
          snapshotUpload,
          name,
          { login: resolveLogin(first.connection), file, to: UPLOADED },
          after(...prepared),
        ),
      ]
    : [];
  const where = {
    ADDRESS: first.address,
    FROM_S3: source.s3 ?? '',
    FROM_NODE: source.node ?? '',
    UPLOADED,
    UNDO_SNAPSHOT: `before-restore-${restoreId(inputs.settings)}.db`,
  };
  const fetchValues = pulumi
    .all([s3, inputs.pki.ca.cert])
    .apply(([bucket, CLUSTER_CA]) => ({ ...bucket, ...where, CLUSTER_CA }));
  const fetch = step('fetch', first, SCRIPTS.fetchSnapshot, fetchValues, ...prepared, ...uploads);
  const logins = Object.fromEntries(controlPlanes.map(({ node }) => [node.name, resolveLogin(node.connection)]));
  const start = new Step(restoreStart, name, { logins: pulumi.output(logins), source }, after(fetch));
  const halts = controlPlanes.map(({ node }) =>
    step(`halt-${node.id}`, node, SCRIPTS.halt, { ADDRESS: node.address }, start),
  );

  const WORKERS = nodes.flatMap((node) => (isControlPlane(node) ? [] : node.name)).join(' ');
  const values = inputs.bootstrapValues(first).apply((values) => ({ ...values, WORKERS }));
  return step('found', first, SCRIPTS.restore, values, ...halts);
}
