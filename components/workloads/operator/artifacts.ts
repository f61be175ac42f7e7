import type { RequiredArtifacts } from '../../../lib/contracts/artifacts';
import { readSettings } from '../../../lib/schema/read';
import { layOutOperator } from './layout';
import { containersOf } from './objects';
import { operatorSchema, providedGroups } from './settings';

export function operatorArtifacts(name: string, typed: object): RequiredArtifacts {
  const settings = readSettings(`operators.${name}`, operatorSchema.extend({ providedGroups }), typed);
  const { workloads, resources } = layOutOperator(settings, '');
  const objects = [...workloads, ...resources.map(({ object }) => object)];
  return {
    images: objects.flatMap(containersOf).map(({ image }) => image),
    notes: [`The images that the operator ${name} starts by itself are not listed.`],
  };
}
