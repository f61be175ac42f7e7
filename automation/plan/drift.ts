import type { EngineEvent, StepEventMetadata } from '@pulumi/pulumi/automation';
import { differences } from './diff';
import { kindOf, nameOf, type Resources, stepType } from './resources';

function findings({ urn, type, old, new: found }: StepEventMetadata, resources: Resources): string[] {
  const isVm = kindOf(type) === 'VmLegacy';
  const title = isVm ? `VM ${old?.inputs.name}` : `${kindOf(type)} ${nameOf(urn)}`;
  if (!found) return [`${title} is gone`];
  const lines: string[] = [];
  if (isVm && old?.outputs.nodeName !== found.outputs.nodeName) {
    lines.push(`${title} has moved from ${old?.outputs.nodeName} to ${found.outputs.nodeName}`);
  }
  // Much changes by itself, such as a status or a CSI driver's disks. What counts is what the run would put back.
  const resource = resources.get(urn);
  if (resource?.operation !== 'update' && resource?.operation !== 'replace') return lines;
  const pathOf = (line: string): string => line.slice(0, line.indexOf(': '));
  const undone = new Set([...differences(found.outputs, resource.after)].map(pathOf));
  const wanted = new Set([...differences(old?.outputs, resource.after)].map(pathOf));
  const isUndone = (path: string): boolean => undone.has(path) && !wanted.has(path) && path !== 'nodeName';
  // A step of this package reads nothing else.
  const changes = [...differences(old?.outputs, found.outputs)].filter(
    (line) => type.startsWith(stepType('')) || isUndone(pathOf(line)),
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
