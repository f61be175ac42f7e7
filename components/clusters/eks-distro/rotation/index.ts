// The order of a CA rotation: trust both sets of keys, switch to the new ones, restart the pods, drop the old keys.
import * as pulumi from '@pulumi/pulumi';
import { setImmediate as nextTick } from 'node:timers/promises';
import { stepType } from '../../../../lib/contracts/names';
import { Step } from '../../../../lib/pulumi/step';
import type { Cluster, KeyRotation } from '../../shared/distribution';
import type { Pki } from '../pki';
import { keysBegin, keysCommit, keysDrop, keysPods, keysSwitch, keysTrust } from './stages';

interface RotationArgs {
  readonly pki: Pki;
  readonly generation: number;
  readonly restore?: string;
}

/** The steps exist from a cluster's first rotation on, even if that was undone. Only the state can tell that. */
export function declareRotation(
  { name, parent, settings, context }: Cluster,
  { pki, generation, restore }: RotationArgs,
  after: readonly pulumi.Resource[],
): KeyRotation {
  const declared = pki.history.then(({ rotation, caCerts }) => {
    if (!rotation && caCerts.length === 0) return undefined;
    const record = { context, generation, from: rotation?.from ?? generation, caCerts: pki.caCerts };
    const begin = new Step(keysBegin, name, record, { parent, dependsOn: [...after] });
    const common = { context, attempt: begin.result, keys: pki.wanted };
    const joins = settings.nodes.map((node) => [node.name, pulumi.concat(node.incarnation ?? '', restore ?? '')]);
    const machines = rotation && pulumi.output(Object.fromEntries(joins) as Record<string, pulumi.Output<string>>);
    const trust = new Step(keysTrust, name, { ...common, machines }, { parent });
    const former = rotation && pulumi.secret(rotation.former);
    const dependsOn = pki.signingKeys.published().then((published) => [trust, ...published]);
    const switched = new Step(keysSwitch, name, { ...common, machines, former }, { parent, dependsOn });
    const pods = new Step(keysPods, name, { ...common, switched: switched.result, restore }, { parent });
    return { common, pods, isRotating: rotation !== undefined };
  });

  return {
    switched: declared.then((steps) => steps?.pods ?? (after.at(-1) as pulumi.Resource)),
    finish(ready) {
      const later = watchLaterResources();
      void declared.then((steps) => {
        if (!steps) return;
        const { common, isRotating } = steps;
        // After a kill, a refresh uses the kubeconfigs in the state. So each must be the new one before the old one
        // stops working. These two steps have no parent, or whatever depends on the cluster would wait for them.
        const dependsOn = ready.urn.apply(async () => [ready, ...(isRotating ? await later() : [])]);
        const commit = new Step(keysCommit, name, { attempt: common.attempt }, { dependsOn });
        new Step(keysDrop, name, { ...common, restore }, { dependsOn: commit });
      });
    },
  };
}

/** Returns a function that lists the resources that were declared after this call, once all of them are done. */
function watchLaterResources(): () => Promise<pulumi.Resource[]> {
  const later: pulumi.Resource[] = [];
  // Pulumi's mocks may run a component without a stack.
  if (pulumi.runtime.getStackResource()) {
    pulumi.runtime.registerStackTransformation(({ resource, type }) => {
      if (type !== stepType(keysCommit.kind) && type !== stepType(keysDrop.kind)) later.push(resource);
      return undefined;
    });
  }
  return async () => {
    // A resource's outputs may lead the program to declare more.
    for (let done = -1; done < later.length; await nextTick()) {
      done = later.length;
      await new Promise((resolve) => pulumi.all(later.map(({ urn }) => urn)).apply(resolve));
    }
    return later.filter((resource) => pulumi.CustomResource.isInstance(resource));
  };
}
