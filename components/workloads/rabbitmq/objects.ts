import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import { BROKER_VOLUME } from '../../../lib/contracts/names';
import { selectorOf } from './brokers';
import { METRICS_PORT, portsOf, publishedPorts } from './conf';
import { peerService } from './pod';
import { claimSpec } from './pvc';
import { hasInnerManagement, isManagementPort, managementService, type RabbitMqSettings } from './settings';

type Options = pulumi.CustomResourceOptions;
type Metadata = k8s.types.input.meta.v1.ObjectMeta;

// `brokersReady` waits instead of the provider, because it can say why a broker doesn't start.
const NO_WAIT = { 'pulumi.com/skipAwait': 'true' };

export function metadata({ name, namespace }: RabbitMqSettings, more: Metadata = {}): Metadata {
  return { name, namespace, labels: selectorOf(name), ...more };
}

export function declarePeers(name: string, settings: RabbitMqSettings, options: Options): pulumi.Resource[] {
  const selector = selectorOf(settings.name);
  const ports = [
    { name: 'epmd', port: 4369 },
    { name: 'prometheus', port: METRICS_PORT },
  ];
  const peers = {
    metadata: metadata(settings, { name: peerService(settings), annotations: NO_WAIT }),
    spec: { clusterIP: 'None', publishNotReadyAddresses: true, selector, ports },
  };
  const budget = { metadata: metadata(settings), spec: { maxUnavailable: 1, selector: { matchLabels: selector } } };
  return [
    new k8s.core.v1.Service(`${name}-nodes`, peers, options),
    new k8s.policy.v1.PodDisruptionBudget(name, budget, options),
  ];
}

export function declareManagement(name: string, settings: RabbitMqSettings, options: Options): pulumi.Resource[] {
  if (!hasInnerManagement(settings)) return [];
  const ports = portsOf(settings).filter((port) => isManagementPort(port.name));
  const args = {
    metadata: metadata(settings, { name: managementService(settings), annotations: NO_WAIT }),
    spec: { selector: selectorOf(settings.name), ports },
  };
  return [new k8s.core.v1.Service(`${name}-management`, args, options)];
}

export function statefulSetArgs(
  settings: RabbitMqSettings,
  template: k8s.types.input.core.v1.PodTemplateSpec,
  className: pulumi.Input<string>,
): k8s.apps.v1.StatefulSetArgs {
  const spec = pulumi.output(className).apply((text) => claimSpec(text, settings.volume));
  return {
    metadata: metadata(settings, { annotations: NO_WAIT }),
    spec: {
      replicas: settings.replicas,
      serviceName: peerService(settings),
      // With OrderedReady, the first broker would wait for peers that Kubernetes starts only after it is ready.
      podManagementPolicy: 'Parallel',
      selector: { matchLabels: selectorOf(settings.name) },
      template,
      volumeClaimTemplates: [{ metadata: { name: BROKER_VOLUME }, spec }],
    },
  };
}

export function serviceArgs(settings: RabbitMqSettings): k8s.core.v1.ServiceArgs {
  const { type, nodePorts, sourceRanges, annotations } = settings.service;
  return {
    metadata: metadata(settings, { annotations: { ...annotations, ...(type !== 'LoadBalancer' && NO_WAIT) } }),
    spec: {
      type,
      selector: selectorOf(settings.name),
      ports: publishedPorts(settings).map((port) => ({ ...port, nodePort: nodePorts[port.name] })),
      loadBalancerSourceRanges: sourceRanges.length > 0 ? sourceRanges.map(String) : undefined,
    },
  };
}
