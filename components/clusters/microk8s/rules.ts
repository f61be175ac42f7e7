import { releaseText } from '../../../lib/contracts/distribution';
import type { Problem } from '../../../lib/schema/problems';
import { applyRule, type Rule } from '../../../lib/schema/read';
import { clusterFileProblems } from '../shared/cluster-files';
import { extraArgsProblems, listFlags, refusesAnonymous } from '../shared/extra-args';
import { addressRules, type ClusterRuleContext, widerSubnet } from '../shared/rules';
import { MICROK8S_API_PORT, type MicroK8sSettings } from './settings';

export const MICROK8S_CONTROL_PLANES = [1, 3];
export const ALWAYS_ON = ['dns', 'rbac'];

const CALICO_BLOCK = 64;

/** The add-ons of MicroK8s's core repository that a stack may enable. */
const ADDONS = [
  ...['cert-manager', 'dashboard', 'gpu', 'helm', 'helm3', 'hostpath-storage', 'ingress', 'mayastor', 'metallb'],
  ...['metrics-server', 'minio', 'nvidia', 'observability', 'prometheus', 'registry', 'rook-ceph', 'storage'],
];
const REMOVED_IN_MINOR: Partial<Record<string, number>> = { dashboard: 36 };
const NODE_LOCAL_ADDONS = ['cis-hardening', 'community', 'ha-cluster', 'host-access', 'kube-ovn'];

const MANAGED_FLAGS = {
  apiServer: [
    ...['advertise-address', 'authorization-mode', 'encryption-provider-config', 'etcd-servers', 'secure-port'],
    ...['service-account-issuer', 'service-cluster-ip-range'],
  ],
  controllerManager: ['cluster-cidr', 'service-cluster-ip-range'],
  scheduler: ['kubeconfig'],
  kubelet: ['cluster-dns', 'cluster-domain', 'hostname-override', 'kubeconfig', 'node-ip', 'node-labels'],
};

export function microK8sProblems(settings: MicroK8sSettings, context: ClusterRuleContext): Problem[] {
  const rules: Rule<MicroK8sSettings>[] = [
    (cluster) => [...cluster.addons.keys()].flatMap((index) => applyRule((all) => addon(all, index), cluster)),
    (cluster) =>
      extraArgsProblems(cluster, MANAGED_FLAGS, () => ({ minor: cluster.channel.minor, distribution: 'microk8s' })),
    unquotedFlags,
    anonymousCalls,
    clusterFileProblems,
    () => dualStack(context),
    serviceRange,
    ...addressRules(context, MICROK8S_API_PORT),
    (cluster) => podBlocks(cluster, context),
  ];
  return rules.flatMap((rule) => applyRule(rule, settings));
}

function* addon(settings: MicroK8sSettings, index: number): Iterable<Problem> {
  const path = `addons[${index}]`;
  const { name = '', argument } = settings.addons[index] ?? {};
  const removedIn = REMOVED_IN_MINOR[name];
  if (ALWAYS_ON.includes(name)) {
    if (argument) yield { path, message: `${name} is always on, with the stack's own settings; remove it` };
  } else if (NODE_LOCAL_ADDONS.includes(name)) {
    yield {
      path,
      message: `${name} changes only the node that enables it, and not the nodes that join later; remove it`,
    };
  } else if (!ADDONS.includes(name)) {
    yield { path, message: `MicroK8s has no core add-on "${name}"; use one of ${ADDONS.join(', ')}` };
  } else if (removedIn && settings.channel.minor >= removedIn) {
    yield {
      path,
      message: `${releaseText(settings.channel)} has no ${name}, which ended with 1.${removedIn - 1}; remove it`,
    };
  } else if (name === 'metallb' && !argument) {
    yield { path, message: 'metallb needs its addresses; write metallb:FIRST-LAST' };
  } else if (settings.addons.findIndex((other) => other.name === name) < index) {
    yield { path, message: `repeats ${name}; keep one` };
  }
}

function* unquotedFlags(settings: MicroK8sSettings): Iterable<Problem> {
  for (const server of Object.keys(MANAGED_FLAGS) as (keyof typeof MANAGED_FLAGS)[]) {
    for (const { name: flag, value } of listFlags(settings[server].extraArgs)) {
      const message = "has a space or a quote, which MicroK8s can't pass on in a flag; remove that character";
      if (/[\s'"]/.test(value)) yield { path: `${server}.extraArgs.${flag}`, message };
    }
  }
}

function* anonymousCalls(settings: MicroK8sSettings): Iterable<Problem> {
  const message = "can't be false with MicroK8s, whose health checks are anonymous; remove it, or use EKS Distro";
  if (refusesAnonymous(settings)) yield { path: 'apiServer.extraArgs.anonymous-auth', message };
}

function* dualStack(context: ClusterRuleContext): Iterable<Problem> {
  const message = 'is microk8s, and only eks-distro can be dual stack; use that, or remove network.ipv6';
  if (context.ipv6Subnets()) yield { path: 'distribution', message };
}

function* serviceRange({ serviceSubnet: { prefixLength } }: MicroK8sSettings): Iterable<Problem> {
  if (prefixLength < 12 || prefixLength > 28)
    yield { path: 'serviceSubnet', message: `is a /${prefixLength}; use /12 to /28` };
}

function* podBlocks({ podSubnet }: MicroK8sSettings, context: ClusterRuleContext): Iterable<Problem> {
  const needed = context.nodeCount() * CALICO_BLOCK;
  const message = `${podSubnet.toString()} has no /26 for each of ${context.nodeCount()} nodes; ${widerSubnet(needed)}`;
  if (podSubnet.size < needed) yield { path: 'podSubnet', message };
}
