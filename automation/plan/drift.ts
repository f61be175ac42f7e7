import type { EngineEvent, StepEventMetadata } from '@pulumi/pulumi/automation';
import { STEP_TYPE_PREFIX } from '../../lib/contracts/names';
import { differences, pathOf } from './diff';
import { kindOf, nameOf, VM_TYPE, type Resources } from './resources';

function findings({ urn, type, old, new: found }: StepEventMetadata, resources: Resources): string[] {
  const isVm = type === VM_TYPE;
  const title = isVm ? `VM ${old?.inputs.name}` : `${kindOf(type)} ${nameOf(urn)}`;
  if (!found) return [`${title} is gone`];
  const lines: string[] = [];
  if (isVm && old?.outputs.nodeName !== found.outputs.nodeName) {
    lines.push(`${title} has moved from ${old?.outputs.nodeName} to ${found.outputs.nodeName}`);
  }
  // Many properties change by themselves, such as a status. Report only those that the run would put back.
  const resource = resources.get(urn);
  if (resource?.operation !== 'update' && resource?.operation !== 'replace') return lines;
  const undone = new Set([...differences(found.outputs, resource.after)].map(pathOf));
  const wanted = new Set([...differences(old?.outputs, resource.after)].map(pathOf));
  const isUndone = (path: string): boolean => undone.has(path) && !wanted.has(path) && path !== 'nodeName';
  // This package's steps refresh only their own inputs, so every change in them counts.
  const changes = [...differences(old?.outputs, found.outputs)].filter(
    (line) => type.startsWith(STEP_TYPE_PREFIX) || isUndone(pathOf(line)),
  );
  return changes.length > 0 ? [...lines, `${title}: ${changes.join(', ')}`] : lines;
}

/** What the refresh at the start of a preview found. */
export function driftOf(events: readonly EngineEvent[], resources: Resources): string[] {
  const refreshing = new Set<string>();
  return events
    .flatMap(({ resourcePreEvent: start, resOutputsEvent: end }) => {
      if (start?.metadata.op === 'refresh') refreshing.add(start.metadata.urn);
      return end && refreshing.delete(end.metadata.urn) ? findings(end.metadata, resources) : [];
    })
    .sort();
}
