// Opens the metrics endpoints that kubeadm keeps on loopback.
import type { Problem } from '../../../lib/schema/problems';
import type { Flags } from '../shared/flags';
import type { ClusterSettings } from './settings';

// To Go, this means every address of both families. So the health checks on loopback work with and without it.
const EVERY_ADDRESS = '0.0.0.0';
const ETCD_PORT = 2381;

/** The scheduler and the controller manager serve their metrics over TLS, and only to those whom RBAC allows. */
export const serverMetricsFlags = ({ exposeMetrics }: ClusterSettings): Flags =>
  exposeMetrics ? { 'bind-address': EVERY_ADDRESS } : {};

/** This listener has only metrics and health, but asks for no login. So it gets no address but the node's own. */
export function etcdMetricsFlag(address: string, ipv6Address?: string): string {
  const hosts = ['127.0.0.1', address, ...(ipv6Address ? [`[${ipv6Address}]`] : [])];
  return `--listen-metrics-urls=${hosts.map((host) => `http://${host}:${ETCD_PORT}`).join(',')}`;
}

/** Returns the fields of the KubeProxyConfiguration, which all nodes share. */
export const kubeProxyConfig = ({ exposeMetrics, kubeProxy }: ClusterSettings): object =>
  exposeMetrics ? { ...kubeProxy.config, metricsBindAddress: `${EVERY_ADDRESS}:10249` } : kubeProxy.config;

export function metricsProblems(settings: ClusterSettings): Problem[] {
  if (!settings.exposeMetrics) return [];
  const given = {
    'controllerManager.extraArgs.bind-address': settings.controllerManager.extraArgs['bind-address'],
    'scheduler.extraArgs.bind-address': settings.scheduler.extraArgs['bind-address'],
    'etcd.extraArgs.listen-metrics-urls': settings.etcd.extraArgs['listen-metrics-urls'],
    'kubeProxy.config.metricsBindAddress': settings.kubeProxy.config.metricsBindAddress,
  };
  return Object.entries(given).flatMap(([path, value]) =>
    value === undefined ? [] : [{ path, message: 'is set by cluster.exposeMetrics; remove one of them' }],
  );
}
