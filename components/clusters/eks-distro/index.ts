import * as pulumi from '@pulumi/pulumi';
import { artifactSource } from '../../../lib/mirrors/download';
import { savedStack } from '../../../lib/pulumi/outputs';
import { Step } from '../../../lib/pulumi/step';
import { refuse } from '../../../lib/schema/problems';
import { type Flavor, NodeCluster } from '../shared';
import { isControlPlane } from '../shared/args';
import { API_PORT } from '../shared/control-plane-client';
import { type EksDistroClusterArgs, readArgs, type Settings } from './args';
import { declareTimers, s3Values } from './backup';
import { declareCilium } from './cilium';
import { Pki } from './pki';
import { invariantsOf, kubeadmRecipe } from './recipe';
import { releasePin } from './release';
import { declareRestore, restoreId } from './restore';
import { refuseDroppedRestore } from './restore-guards';
import { ScriptInputs } from './script-inputs';
import { SCRIPTS } from './scripts';
import { ciliumStepRule, type ComponentVersions, containerdRule, reachedVersions, versionsOf } from './versions';

const DEFAULT_ETCD_QUOTA_BYTES = 2 * 1024 ** 3;

const flavor = (name: string, { rotateAdmin, cni, etcd }: Settings): Flavor<Pki> => ({
  type: 'EksDistroCluster',
  distribution: 'eks-distro',
  apiPort: API_PORT,
  declarePki: (parent) => new Pki(name, rotateAdmin, parent),
  context: (pki) => ({
    etcd: pki.stepsToEtcd,
    hasPodNetwork: cni !== 'none',
    etcdQuotaBytes: Number(etcd.extraArgs['quota-backend-bytes']) || DEFAULT_ETCD_QUOTA_BYTES,
  }),
});

/** A highly available EKS Distro cluster, made by kubeadm over SSH, on machines of any origin. */
export class EksDistroCluster extends NodeCluster<Pki> {
  readonly kubeconfig: pulumi.Output<string>;

  constructor(name: string, args: EksDistroClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = readArgs(name, args);
    super(flavor(name, settings), name, settings, args, options);

    const versions = savedStack().then((saved) => versionsOf(settings, reachedVersions(saved, name)));
    const inputs = this.scriptInputs(settings, args, versions);
    const restore = restoreId(settings);
    const s3 = s3Values(inputs, args.s3SecretAccessKey);
    const steps = this.prepare(kubeadmRecipe(inputs, restore));
    const charter = this.bootstrap(
      steps,
      (node) => ({ script: SCRIPTS.init, values: inputs.bootstrapValues(node) }),
      invariantsOf(settings, restore),
      refuseDroppedRestore(name, settings, this.shared.context),
    );
    const controlPlanes = steps.filter((step) => isControlPlane(step.node));
    const bootstrapped = restore
      ? declareRestore(`${name}-restore-${restore}`, controlPlanes, inputs, s3, { parent: this, dependsOn: charter })
      : charter;
    const joins = this.join(steps, bootstrapped);
    const timers = [...joins].map(([node, dependsOn]) =>
      declareTimers(`${name}-${node.id}-timers`, node, inputs, s3, { parent: this, dependsOn }),
    );
    const admitted = this.admitAdmin([...joins.values()], restore);
    const rolled = this.roll(steps, Boolean(restore));

    const network: pulumi.Resource[] = [];
    if (settings.cni === 'cilium') {
      const provider = this.providerFor(`${name}-cilium`, this.credentials);
      const cluster = { kubeconfig: pulumi.secret(this.credentials), provider };
      const ciliumOptions = { parent: this, dependsOn: [...joins.values(), admitted], deletedWith: this.anchor };
      const version = versions.then(({ cilium }) => cilium);
      network.push(
        ...declareCilium(`${name}-cilium`, settings, version, cluster, ciliumOptions, args.transform?.cilium),
      );
    }
    const { file, s3: object, node } = settings.restore ?? {};
    this.kubeconfig = this.finish([...rolled, ...network, ...timers, admitted], {
      restore,
      snapshot: file ?? object ?? node,
      versions,
    });
  }

  private scriptInputs(
    settings: Settings,
    args: EksDistroClusterArgs,
    pinned: Promise<ComponentVersions>,
  ): ScriptInputs {
    const { release, mirrors } = settings;
    const versions = pinned.then(({ containerd, runc }) => ({ release, containerd, runc }));
    const pin = new Step(
      releasePin,
      this.shared.name,
      { versions, source: artifactSource(mirrors) },
      { parent: this, dependsOn: checkVersions(this.shared.name, settings) },
    );
    const passwords = pulumi.secret({ registries: args.registryPasswords ?? {}, proxy: args.proxyPassword ?? '' });
    return new ScriptInputs(settings, this.pki, pin.result, passwords, pinned);
  }
}

/** For `dependsOn`. These rules need the versions that the stack has kept. */
async function checkVersions(name: string, settings: Settings): Promise<pulumi.Resource[]> {
  const reached = reachedVersions(await savedStack(), name);
  const versions = versionsOf(settings, reached);
  refuse(`EksDistroCluster "${name}"`, [
    ...containerdRule(settings.release.minor, versions.containerd),
    ...(settings.cni === 'cilium' ? ciliumStepRule(reached.cilium, versions.cilium) : []),
  ]);
  return [];
}
