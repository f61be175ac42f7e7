import * as pulumi from '@pulumi/pulumi';
import { type Flavor, NodeCluster } from '../cluster';
import { Step } from '../core/step';
import { artifactSource } from '../mirrors/download';
import { API_PORT } from '../rollout/kubernetes';
import { type EksDistroClusterArgs, isControlPlane, readArgs, type Settings } from './args';
import { declareTimers, s3Values } from './backup';
import { charterOf } from './charter';
import { declareCilium } from './cilium';
import { Pki } from './pki';
import { kubeadmRecipe } from './recipe';
import { releasePin } from './release';
import { declareRestore, restoreId } from './restore';
import { ScriptInputs } from './script-inputs';
import { SCRIPTS } from './scripts';

const flavor = (name: string, { rotateAdmin, cni }: Settings): Flavor<Pki> => ({
  type: 'EksDistroCluster',
  distribution: 'eks-distro',
  apiPort: API_PORT,
  declarePki: (parent) => new Pki(name, rotateAdmin, parent),
  context: (pki) => ({ etcd: pki.stepsToEtcd, hasPodNetwork: cni !== 'none' }),
});

/** A highly available EKS Distro cluster, made by kubeadm over SSH, on machines of any origin. */
export class EksDistroCluster extends NodeCluster<Pki> {
  readonly kubeconfig: pulumi.Output<string>;

  constructor(name: string, args: EksDistroClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = readArgs(name, args);
    super(flavor(name, settings), name, settings, options);

    const inputs = this.scriptInputs(settings, args);
    const restore = restoreId(settings);
    const s3 = s3Values(inputs, args.s3SecretAccessKey);
    const steps = this.prepare(kubeadmRecipe(inputs, restore));
    const charter = this.found(
      steps,
      (node) => ({ script: SCRIPTS.init, values: inputs.founding(node) }),
      charterOf(settings, restore),
    );
    const controlPlanes = steps.filter((step) => isControlPlane(step.node));
    const founded = restore
      ? declareRestore(`${name}-restore-${restore}`, controlPlanes, inputs, s3, { parent: this, dependsOn: charter })
      : charter;
    const joins = this.join(steps, founded);
    const timers = [...joins].map(([node, dependsOn]) =>
      declareTimers(`${name}-${node.id}-timers`, node, inputs, s3, { parent: this, dependsOn }),
    );
    const rolled = this.roll(steps, Boolean(restore));

    const network: pulumi.Resource[] = [];
    if (settings.cni === 'cilium') {
      const provider = this.providerFor(`${name}-cilium`, this.credentials);
      const cluster = { kubeconfig: pulumi.secret(this.credentials), provider };
      const ciliumOptions = { parent: this, dependsOn: [...joins.values()], deletedWith: this.anchor };
      network.push(...declareCilium(`${name}-cilium`, settings, cluster, ciliumOptions, args.transform?.cilium));
    }
    const { file, s3: object, node } = settings.restore ?? {};
    this.kubeconfig = this.finish([...rolled, ...network, ...timers], file ?? object ?? node);
  }

  private scriptInputs(settings: Settings, args: EksDistroClusterArgs): ScriptInputs {
    const { release, containerd, mirrors } = settings;
    const versions = { release, containerd: containerd.version, runc: containerd.runcVersion };
    const pin = new Step(releasePin, this.shared.name, { versions, source: artifactSource(mirrors) }, { parent: this });
    const passwords = pulumi.secret({ registries: args.registryPasswords ?? {}, proxy: args.proxyPassword ?? '' });
    return new ScriptInputs(settings, this.pki, pin.result, passwords);
  }
}
