import { probe, type ProbeResult } from '../../../lib/probe';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import { messageOf } from '../../../lib/retry';
import { Brokers, whyNotReady, VERSION_LABEL } from './brokers';
import { rabbitMqPreflight, type PreflightInputs } from './preflight';

export interface BrokerStatus {
  readonly name: string;
  readonly node?: string;
  readonly version?: string;
  readonly restarts?: number;
  readonly fault?: string;
}

/** Empty for a stack without RabbitMQ. */
export async function brokerStatus(saved: SavedStack): Promise<ProbeResult<BrokerStatus[]>> {
  const terms = saved.all<PreflightInputs>(rabbitMqPreflight.kind)[0]?.inputs;
  if (!terms) return { value: [] };
  try {
    // Outside the deadline, as most of it is the time that the client takes to load.
    return await probe('the Kubernetes API', describe(await Brokers.at(terms), terms.replicas));
  } catch (error) {
    return { error: messageOf(error) };
  }
}

async function describe(brokers: Brokers, replicas: number): Promise<BrokerStatus[]> {
  return (await brokers.pods(replicas)).map((pod, ordinal) => ({
    name: brokers.podName(ordinal),
    node: pod?.spec.nodeName,
    version: pod?.metadata.labels?.[VERSION_LABEL],
    restarts: pod?.status.containerStatuses?.[0]?.restartCount,
    fault: whyNotReady(pod),
  }));
}
