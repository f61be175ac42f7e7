import * as pulumi from '@pulumi/pulumi';
import { z } from 'zod';
import type { Grant } from '../../../lib/contracts/access';
import { type KubernetesCluster, workloadKubeconfigOf } from '../../../lib/contracts/cluster';
import { digest } from '../../../lib/digest';
import { fullStackName, savedStack } from '../../../lib/pulumi/outputs';
import { Step } from '../../../lib/pulumi/step';
import { readSettings, sectionRules } from '../../../lib/schema/read';
import { type Grants, userProblems, usersSchema } from './settings';
import { accessAccounts, type AccessInputs, accessRoles } from './steps';

const argsSchema = z.object({
  /** The people and pipelines that get a role, by name, as in the stack file's `access`. */
  users: usersSchema.optional(),
});

type Settings = z.output<typeof argsSchema>;

export interface ClusterAccessArgs extends z.input<typeof argsSchema> {
  readonly cluster: KubernetesCluster;
  /**
   * Resources that may create a listed namespace, such as charts. A namespace that is still missing after them is
   * created here. Unlike `dependsOn`, they don't delay the removal of anybody's access.
   */
  readonly namespacesFrom?: readonly pulumi.Resource[];
}

/** Gives people and pipelines one of Kubernetes' built-in roles, in the whole cluster or in some namespaces. */
export class ClusterAccess extends pulumi.ComponentResource {
  constructor(name: string, args: ClusterAccessArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, namespacesFrom = [], ...plain } = args;
    const rules = sectionRules(({ users }: Settings) => users, 'users', [userProblems]);
    const { users } = readSettings(`ClusterAccess "${name}"`, argsSchema, plain, rules);
    super('proxmox-eksd:index:ClusterAccess', name, {}, pulumi.mergeOptions({ deletedWith: cluster.anchor }, options));

    const grants = grantsOf('user', users);
    const inputs = { kubeconfig: workloadKubeconfigOf(cluster), owner: ownerOf(name), grants };
    const stepOptions = { parent: this, deleteBeforeReplace: true };
    const accounts = new Step(accessAccounts, name, inputs, { ...stepOptions, dependsOn: options?.dependsOn });
    new Step(accessRoles, name, inputs, { ...stepOptions, dependsOn: [accounts, ...namespacesFrom] });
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
