import * as pulumi from '@pulumi/pulumi';
import { machineMirrors } from '../../../lib/mirrors/machine';
import { Step } from '../../../lib/pulumi/step';
import type { PendingValues } from '../../../lib/ssh/remote-step';
import type { ScriptValues } from '../../../lib/ssh/script';
import { type CheckedNode, isControlPlane } from '../shared/args';
import type { Passwords } from '../shared/containerd';
import { encryptionConfig, type Files } from '../shared/documents';
import type { Identity } from '../shared/pki';
import type { Joined, NodeRecipe, NodeSteps, ScriptRun } from '../shared/steps';
import { resetStep } from '../shared/steps/reset';
import { type Release, releaseText } from '../shared/upgrade';
import type { Settings } from './args';
import { nodeJoin } from './join';
import { controlPlaneFiles, dnsAddress, ENCRYPTION_FILE, launchFile, nodeBlocks, registryFiles } from './node-files';
import { revisionOf } from './revision';
import { SCRIPTS } from './scripts';

export const snapReset = resetStep('SnapReset', SCRIPTS.reset, 'snap remove --purge microk8s');

const listed = (name: string, files: Files): ScriptValues => ({
  [`${name}_NAMES`]: Object.keys(files),
  [`${name}_TEXTS`]: Object.values(files),
});

/** What each of a node's steps runs, and is told. */
export class SnapRecipe implements NodeRecipe {
  readonly release: Release;
  readonly reset = snapReset;
  private readonly snap: ScriptValues;

  constructor(
    private readonly settings: Settings,
    private readonly pki: Identity,
    private readonly passwords: pulumi.Output<Passwords>,
  ) {
    this.release = settings.channel;
    this.snap = { CHANNEL: releaseText(settings.channel), REFRESH: settings.refresh };
  }

  revision(node: CheckedNode): pulumi.Output<string> {
    return this.passwords.apply((passwords) => revisionOf(this.settings, isControlPlane(node), passwords));
  }

  prepare(node: CheckedNode): ScriptRun {
    const values = pulumi.all([this.passwords, this.pki.ca.cert]).apply(([{ proxy }, ca]) => ({
      ...this.snap,
      ...machineMirrors(this.settings.mirrors, proxy),
      CONTROL_PLANE: isControlPlane(node),
      CLUSTER_CA: ca,
      LAUNCH: launchFile(this.settings),
    }));
    return { script: SCRIPTS.prepare, values };
  }

  init(node: CheckedNode): ScriptRun {
    const { settings, pki } = this;
    const values = this.nodeValues(node, {
      VIP: settings.vip,
      PEERS: settings.nodes.filter(isControlPlane).map(({ address }) => address),
      DNS_ADDRESS: dnsAddress(settings),
      CA_KEY: pki.ca.key,
      SERVICE_ACCOUNT_KEY: pki.serviceAccountKey.privateKeyPem,
    });
    return { script: SCRIPTS.init, values };
  }

  join({ name, node, common, login, machineId }: NodeSteps, options: pulumi.CustomResourceOptions): Joined {
    const inputs = { ...common, login, machineId, values: this.nodeValues(node) };
    const step = new Step(nodeJoin, name, inputs, { ...options, additionalSecretOutputs: ['result'] });
    return { step, revision: step.result };
  }

  /** DRAINED is unused, but makes the step run after every drain, such as the one that undoes a failed change. */
  configure(node: CheckedNode, drained: pulumi.Output<string>): ScriptRun {
    return { script: SCRIPTS.configure, values: this.nodeValues(node, { DRAINED: drained }) };
  }

  /** For scripts/settings.sh. */
  private nodeValues(node: CheckedNode, more: Record<string, pulumi.Input<string> | string[]> = {}): PendingValues {
    const { settings, pki } = this;
    const own: PendingValues = pulumi.output({ ...more, REVISION: this.revision(node), CLUSTER_CA: pki.ca.cert });
    return pulumi.all([own, this.passwords, pki.derive('secrets')]).apply(([values, passwords, key]) => ({
      ...this.snap,
      ...values,
      ADDRESS: node.address,
      CONTROL_PLANE: isControlPlane(node),
      ...listed('BLOCK', nodeBlocks(settings, node, passwords)),
      ...listed('REGISTRY', registryFiles(settings)),
      ...listed(
        'FILE',
        isControlPlane(node) ? { ...controlPlaneFiles(settings, node), [ENCRYPTION_FILE]: encryptionConfig(key) } : {},
      ),
    }));
  }
}
