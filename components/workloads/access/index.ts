import * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import type { Grant } from '../../../lib/contracts/access';
import { type KubernetesCluster, workloadKubeconfigOf } from '../../../lib/contracts/cluster';
import { digest } from '../../../lib/digest';
import { fullStackName, savedStack } from '../../../lib/pulumi/outputs';
import { Step } from '../../../lib/pulumi/step';
import { certificateRule } from '../../../lib/schema/certificates';
import { readSettings, type Rule, sectionRules } from '../../../lib/schema/read';
import { kubeconfigFor } from './kubeconfig';
import { kubeloginIdentity } from './oidc';
import { type Grants, groupProblems, oidcAccessSchema, userProblems, usersSchema } from './settings';
import { accessAccounts, type AccessInputs, accessRoles } from './steps';

const argsSchema = z.object({
  /** The people and pipelines that get a role, by name, as in the stack file's `access`. */
  users: usersSchema.optional(),
  /** The cluster's own `oidc` settings, with `groups` and `scopes` added, as in the stack file's `cluster.oidc`. */
  oidc: oidcAccessSchema.optional(),
});

type Settings = z.output<typeof argsSchema>;

const RULES: Rule<Settings>[] = [
  ...sectionRules(({ users }: Settings) => users, 'users', [userProblems]),
  ...sectionRules(({ oidc }: Settings) => oidc, 'oidc', [
    groupProblems,
    ({ caFile }) => certificateRule('caFile', caFile),
  ]),
];

export interface ClusterAccessArgs extends z.input<typeof argsSchema> {
  readonly cluster: KubernetesCluster;
  /**
   * Resources that may create a listed namespace, such as charts. A namespace that is still missing after them is
   * created here. Unlike `dependsOn`, they don't delay the removal of anybody's access.
   */
  readonly namespacesFrom?: readonly pulumi.Resource[];
}

/** Gives people, pipelines and OIDC groups a built-in role, in the whole cluster or in some namespaces. */
export class ClusterAccess extends pulumi.ComponentResource {
  /** With `oidc`, a kubeconfig that logs in through kubelogin. It holds no secret, and is the same for everyone. */
  readonly oidcKubeconfig?: pulumi.Output<string>;

  constructor(name: string, args: ClusterAccessArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, namespacesFrom = [], ...plain } = args;
    const { users, oidc } = readSettings(`ClusterAccess "${name}"`, argsSchema, plain, RULES);
    super('proxmox-eksd:index:ClusterAccess', name, {}, pulumi.mergeOptions({ deletedWith: cluster.anchor }, options));

    // Without any role to manage, the component needs no connection to the cluster.
    if (users || oidc?.groups) {
      const grants = [...grantsOf('user', users), ...grantsOf('group', oidc?.groups, oidc?.prefix)];
      const inputs = { kubeconfig: workloadKubeconfigOf(cluster), owner: ownerOf(name), grants };
      const stepOptions = { parent: this, deleteBeforeReplace: true };
      const accounts = new Step(accessAccounts, name, inputs, { ...stepOptions, dependsOn: options?.dependsOn });
      new Step(accessRoles, name, inputs, { ...stepOptions, dependsOn: [accounts, ...namespacesFrom] });
    }
    const identity = oidc && kubeloginIdentity(oidc);
    this.oidcKubeconfig =
      identity && pulumi.unsecret(cluster.kubeconfig.apply((admin) => kubeconfigFor(admin, identity)));
    this.registerOutputs({});
  }
}

/** The result is sorted, so that the order of the entries and of their namespaces makes no difference. */
function grantsOf(kind: Grant['kind'], entries: Grants = {}, prefix = ''): Grant[] {
  return Object.entries(entries)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, { role, namespaces }]) => ({
      ...{ kind, name: `${prefix}${name}`, role },
      ...(namespaces && { namespaces: [...new Set(namespaces)].sort() }),
    }));
}

/** The saved value comes first, so a stack keeps its accounts when it is renamed. */
async function ownerOf(name: string): Promise<string> {
  const saved = (await savedStack()).outputsOf<AccessInputs>(accessAccounts.kind, name);
  return saved?.owner ?? digest([fullStackName(), name]);
}
