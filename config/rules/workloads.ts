import { ebsRules } from '../../components/workloads/aws/settings';
import { rabbitMqRules, tlsRule } from '../../components/workloads/rabbitmq/rules';
import { rancherRules } from '../../components/workloads/rancher/settings';
import { localClassName } from '../../components/workloads/storage/local-settings';
import { caRule, valuesRule } from '../../components/workloads/storage/proxmox-csi-chart';
import { caFileRule } from '../../lib/mirrors/settings';
import { type Problem, under } from '../../lib/schema/problems';
import { type Rule, sectionRules } from '../../lib/schema/read';
import { operatorsRules } from '../operators';
import { STORAGE_OPTIONS, type WorkloadStack } from '../schema';

/** `makesCluster` tells whether the stack has the cluster stage too. */
export function workloadRules(makesCluster: boolean): Rule<WorkloadStack>[] {
  return [
    caFileRule,
    ...sectionRules(({ rancher }: WorkloadStack) => rancher, 'rancher', rancherRules),
    ...sectionRules(({ rabbitmq }: WorkloadStack) => rabbitmq, 'rabbitmq', rabbitMqRules),
    ({ rabbitmq, rabbitmqTlsKey = false }) => (rabbitmq ? under('rabbitmq', tlsRule(rabbitmq, rabbitmqTlsKey)) : []),
    ...sectionRules(({ storage }: WorkloadStack) => storage?.proxmoxCsi, 'storage.proxmoxCsi', [caRule, valuesRule]),
    ...sectionRules(({ storage }: WorkloadStack) => storage?.ebs, 'storage.ebs', ebsRules),
    ...operatorsRules,
    storageOptions,
    localClass,
    proxmoxCsiToken,
    ...(makesCluster ? [keptData, ebsOnProxmox] : [clusterSource, proxmoxCsiPlace, rancherName]),
  ];
}

function* clusterSource({ clusterStack, kubeconfig }: WorkloadStack): Iterable<Problem> {
  if (clusterStack && kubeconfig)
    yield { path: 'kubeconfig', message: 'is set beside clusterStack; remove one of them' };
  if (!clusterStack && !kubeconfig) {
    const remedy = 'add it, or the secret kubeconfig, or the sections proxmox, network, pools and cluster';
    yield { path: 'clusterStack', message: `is missing, so the workloads have no cluster; ${remedy}` };
  }
}

function* rancherName({ rancher }: WorkloadStack): Iterable<Problem> {
  if (rancher && !rancher.name)
    yield { path: 'rancher.name', message: 'is missing; add what Rancher is to call the cluster' };
}

function* storageOptions({ storage }: WorkloadStack): Iterable<Problem> {
  if (!storage) return;
  for (const [type, key] of Object.entries(STORAGE_OPTIONS)) {
    const path = `storage.${key}`;
    if (type !== storage.type && storage[key])
      yield { path, message: `is for type ${type}; set storage.type, or remove it` };
    if (type === storage.type && type !== 'local' && !storage[key])
      yield { path, message: `is missing; add it for type ${type}` };
  }
  if (storage.type === 'existing' && !storage.className) {
    yield { path: 'storage.className', message: 'is missing; name a class that binds on first consumer' };
  }
}

function localClass({ storage }: WorkloadStack): Problem[] {
  if (storage?.type !== 'local' || !storage.className) return [];
  const issues = localClassName.safeParse(storage.className).error?.issues ?? [];
  return issues.map(({ message }) => ({ path: 'storage.className', message }));
}

function* proxmoxCsiToken(stack: WorkloadStack): Iterable<Problem> {
  if (stack.storage?.type === 'proxmox-csi' && !stack.proxmoxCsiToken) {
    yield { path: 'proxmoxCsiToken', message: 'is missing; set this secret to an API token for the driver alone' };
  }
}

function* proxmoxCsiPlace({ storage }: WorkloadStack): Iterable<Problem> {
  for (const key of ['endpoint', 'region'] as const) {
    if (storage?.proxmoxCsi && !storage.proxmoxCsi[key]) {
      yield { path: `storage.proxmoxCsi.${key}`, message: "is missing; add it, as the cluster's own stack has it" };
    }
  }
}

function* keptData({ rabbitmq, storage }: WorkloadStack): Iterable<Problem> {
  if (rabbitmq?.keepData && (storage?.type ?? 'local') === 'local') {
    const remedy = 'give RabbitMQ a stack of its own, use storage.type proxmox-csi, or set protect instead';
    yield {
      path: 'rabbitmq.keepData',
      message: `can't keep local volumes, since a destroy deletes their VMs; ${remedy}`,
    };
  }
}

function* ebsOnProxmox({ storage }: WorkloadStack): Iterable<Problem> {
  if (storage?.type === 'aws-ebs') {
    yield { path: 'storage.type', message: 'is aws-ebs, whose volumes attach only to EC2; use local or proxmox-csi' };
  }
}
