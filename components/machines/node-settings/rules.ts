import { isBlank } from '../../../lib/schema/normalize';
import type { Problem } from '../../../lib/schema/problems';
import { applyRules } from '../../../lib/schema/read';
import { neededSysctls, RIVAL_PACKAGES } from './cluster-needs';
import { packageName, type TypedSettings } from './settings';
import { readSysctls, type TypedSysctl } from './sysctls';

export const nodeSettingsProblems = (settings: TypedSettings, isDualStack: () => boolean): Problem[] =>
  applyRules([packageProblems, sysctlProblems, (typed) => unsafeSysctls(typed, isDualStack())], settings);

function* packageProblems({ packages }: TypedSettings): Iterable<Problem> {
  const firsts = new Map<string, string>();
  for (const [i, entry] of packages.entries()) {
    const [path, name] = [`packages[${i}]`, packageName(entry)];
    const [reason, first = entry] = [RIVAL_PACKAGES.get(name), firsts.get(name)];
    if (reason) yield { path, message: `${name} ${reason}` };
    else if (first !== entry) yield { path, message: `is ${entry}, but the list also has ${first}; keep one` };
    firsts.set(name, first);
  }
}

function badValueMessage(typed: unknown): string {
  if (isBlank(typed)) return 'has no value; give it one, or remove it';
  if (Number.isInteger(typed)) return 'is too large to be read exactly as a number; put it in quotes';
  return 'must be a whole number, several of them such as "4096 87380 6291456", or one line of text';
}

function* sysctlProblems({ sysctls }: TypedSettings): Iterable<Problem> {
  const seen = new Set<string>();
  for (const { path, key, value, typed } of readSysctls(sysctls)) {
    if (!key) {
      yield { path, message: "is not a sysctl's whole name; write each entry like vm.max_map_count: 262144" };
      continue;
    }
    if (value === undefined) yield { path, message: badValueMessage(typed) };
    if (seen.has(key)) yield { path, message: `repeats "${key}"; keep one` };
    seen.add(key);
  }
}

const validSysctls = ({ sysctls }: TypedSettings): Required<TypedSysctl>[] =>
  readSysctls(sysctls).filter((entry): entry is Required<TypedSysctl> => Boolean(entry.key && entry.value));

function* unsafeSysctls(settings: TypedSettings, isDualStack: boolean): Iterable<Problem> {
  const needs = neededSysctls(isDualStack);
  for (const { path, key, value } of validSysctls(settings)) {
    const need = needs.get(key);
    if (need && need.value !== value) yield { path, message: `must be ${need.value} for ${need.neededBy}; remove it` };
  }
}

/** The fields of kube-proxy's `conntrack` section, by the sysctl that each sets unless it is zero. */
const CONNTRACK_FIELDS = new Map([
  ['net.nf_conntrack_max', 'maxPerCore'],
  ['net.netfilter.nf_conntrack_max', 'maxPerCore'],
  ['net.netfilter.nf_conntrack_tcp_timeout_established', 'tcpEstablishedTimeout'],
  ['net.netfilter.nf_conntrack_tcp_timeout_close_wait', 'tcpCloseWaitTimeout'],
]);

/** A cluster's settings. MicroK8s has neither `cni` nor `kubeProxy`. */
interface ClusterSettings {
  readonly name: string;
  readonly cni?: string;
  readonly kubeProxy?: { readonly config: { readonly conntrack?: Readonly<Record<string, unknown>> } };
}

/** Finds the sysctls that Cilium or kube-proxy would overwrite when it starts. */
export function* overwrittenSysctls(settings: TypedSettings, cluster: ClusterSettings): Iterable<Problem> {
  for (const { path, key, value } of validSysctls(settings)) {
    const field = CONNTRACK_FIELDS.get(key);
    if (key === 'net.ipv4.conf.all.rp_filter' && value !== '0' && cluster.cni === 'cilium') {
      yield { path, message: 'must be 0 for Cilium; remove it' };
    }
    if (!field || cluster.cni === 'cilium') continue;
    if (/^0[smh]?$/.test(String(cluster.kubeProxy?.config.conntrack?.[field]))) continue;
    const zero = field === 'maxPerCore' ? '0' : '0s';
    const remedy = cluster.kubeProxy && `, or set cluster.kubeProxy.config.conntrack.${field} to ${zero}`;
    yield { path, message: `is set by kube-proxy whenever that starts; remove it${remedy ?? ''}` };
  }
}
