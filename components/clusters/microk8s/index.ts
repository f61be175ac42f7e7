import * as pulumi from '@pulumi/pulumi';
import { Step } from '../../../lib/pulumi/step';
import { type Flavor, NodeCluster } from '../shared';
import { isControlPlane } from '../shared/args';
import { Identity, RSA } from '../shared/pki';
import { commonInvariants } from '../shared/steps/invariants';
import { addonWords, clusterAddons } from './addons';
import { type MicroK8sClusterArgs, readArgs, type Settings } from './args';
import { SnapRecipe } from './recipe';
import { MICROK8S_API_PORT } from './settings';

const distribution = 'microk8s';

const flavor = (name: string, { rotateAdmin, nodes }: Settings): Flavor<Identity> => ({
  type: 'MicroK8sCluster',
  distribution,
  apiPort: MICROK8S_API_PORT,
  // `microk8s refresh-certs` takes no other kind of key.
  declarePki: (parent) => new Identity(name, { rotateAdmin, caKey: RSA }, parent),
  context: () => ({
    apiPort: MICROK8S_API_PORT,
    peers: nodes
      .filter(isControlPlane)
      .map(({ name: peer, address, connection: { hostKey, ...login } }) => ({ name: peer, address, login })),
  }),
});

/** A MicroK8s cluster of one or three control planes and any workers, made over SSH on machines of any origin. */
export class MicroK8sCluster extends NodeCluster {
  readonly kubeconfig: pulumi.Output<string>;

  constructor(name: string, args: MicroK8sClusterArgs, options?: pulumi.ComponentResourceOptions) {
    const settings = readArgs(name, args);
    super(flavor(name, settings), name, settings, args, options);

    const passwords = pulumi.secret({ registries: args.registryPasswords ?? {}, proxy: args.proxyPassword ?? '' });
    const recipe = new SnapRecipe(settings, this.pki, passwords);
    const steps = this.prepare(recipe);
    const charter = { ...commonInvariants(settings, { distribution }), minor: settings.channel.minor };
    const joins = this.join(
      steps,
      this.bootstrap(steps, (node) => recipe.init(node), charter),
    );
    const admitted = this.admitAdmin([...joins.values()]);
    const rolled = this.roll(steps);
    const addons = { context: this.shared.context, addons: addonWords(settings) };
    this.kubeconfig = this.finish([
      ...rolled,
      admitted,
      new Step(clusterAddons, name, addons, { parent: this, dependsOn: rolled }),
    ]);
  }
}
