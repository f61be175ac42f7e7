import type * as pulumi from '@pulumi/pulumi';
import { Step } from '../../../lib/pulumi/step';
import { remoteStep } from '../../../lib/ssh/remote-step';
import { isControlPlane } from '../shared/args';
import type { Joined, NodeRecipe, NodeSteps } from '../shared/steps';
import { bootstrapToken } from '../shared/steps/bootstrap-token';
import { type InvariantsInputs, commonInvariants } from '../shared/steps/invariants';
import type { Settings } from './args';
import { machineReset } from './machine-steps';
import type { ScriptInputs } from './script-inputs';
import { SCRIPTS } from './scripts';

export function invariantsOf(settings: Settings, restore?: string): InvariantsInputs {
  const { cni, nodeSubnet, release } = settings;
  const routed = cni === 'routed' && { "the nodes' subnet": `${nodeSubnet?.toString()}` };
  return {
    ...commonInvariants(settings, { cni, ...routed }),
    minor: release.minor,
    releaseNumber: release.number,
    restore,
  };
}

export function kubeadmRecipe(inputs: ScriptInputs, restore?: string): NodeRecipe {
  /** After a restore the script runs once more: a node that had joined before it must join the restored cluster. */
  function join({ name, node, machineId, common }: NodeSteps, options: pulumi.CustomResourceOptions): Joined {
    const ticket = new Step(bootstrapToken, name, { ...common, token: inputs.token(node), machineId }, options);
    const script = isControlPlane(node) ? SCRIPTS.joinControlPlane : SCRIPTS.joinWorker;
    const declare = (stepName: string, dependsOn: pulumi.Resource): Joined => {
      const own = { parent: options.parent, dependsOn, additionalSecretOutputs: ['stdout'] };
      const step = remoteStep(stepName, { machine: node, script, values: inputs.join(node), once: true }, own);
      return { step, revision: step.stdout };
    };
    const first = declare(`${name}-join`, ticket);
    return restore ? declare(`${name}-join-${restore}`, first.step) : first;
  }

  return {
    release: inputs.settings.release,
    reset: machineReset,
    restore,
    revision: (node) => inputs.revision(node),
    token: (node) => inputs.token(node),
    prepare: (node) => ({ script: SCRIPTS.prepare, values: inputs.prepare(node) }),
    join,
    configure: (node, drained) => ({
      script: isControlPlane(node) ? SCRIPTS.configureControlPlane : SCRIPTS.configureWorker,
      values: inputs.configure(node, drained),
    }),
  };
}
