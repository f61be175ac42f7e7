import { parseScriptName } from '../../lib/contracts/names';
import type { Explain } from './explanation';

const RESTARTS = 'each kubelet restarts in turn, and no node is drained';

export const explainServingCertificates: Explain = (_owner, parts) => {
  const operationOf = (wanted: string): string | undefined => parts.find(({ kind }) => kind === wanted)?.operation;
  // A run that failed halfway has created the switch, or has deleted the other steps.
  const isTurnedOn = operationOf('ServingCertificates') === 'create';
  if (!isTurnedOn && operationOf('ServingSwitch') !== 'delete') return { sentences: [] };
  const certificates = isTurnedOn
    ? "get serving certificates from the cluster's CA"
    : 'go back to self-signed certificates';
  return {
    sentences: [`the kubelets ${certificates} (${RESTARTS})`],
    covers: ({ name }) => parseScriptName(name)?.script === 'approver',
  };
};
