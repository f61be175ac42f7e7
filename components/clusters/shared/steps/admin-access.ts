import { tolerate } from '../../../../lib/kubernetes/http-status';
import type { Lifecycle } from '../../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../../lib/retry';
import type { ClusterContext } from '../context';
import { ControlPlaneClient } from '../control-plane-client';

/** Kubernetes can't revoke a certificate. So each admin key has a group of its own, and only the newest is bound. */
export const ADMIN_GROUP_PREFIX = 'proxmox-eksd:admins:';

const BINDINGS = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings';
const OUR_BINDING = 'proxmox-eksd:admins';
const apiGroup = 'rbac.authorization.k8s.io';
// The name of kubeadm's binding, and of its group.
const KUBEADM_ADMINS = 'kubeadm:cluster-admins';
// The group's own members: each control plane's admin.conf, and the API server when it calls a kubelet for logs or exec.
const KUBEADM_USERS = ['kubernetes-admin', 'kube-apiserver-kubelet-client'].map((name) => ({
  apiGroup,
  kind: 'User',
  name,
}));

interface AdminInputs {
  readonly context: ClusterContext;
  /** The group of today's kubeconfig. */
  readonly group: string;
  /** Changes with a restore, which brings back the bindings of its time. */
  readonly restore?: string;
}

interface RevocationInputs extends AdminInputs {
  readonly isRotated: boolean;
}

interface Binding {
  readonly subjects?: readonly { readonly kind: string; readonly name: string }[];
}

/** Lets today's kubeconfig in, beside the earlier one. */
export const adminGrant: Lifecycle<AdminInputs> = {
  kind: 'AdminGrant',
  notStored: ['context'],
  create: grant,
  update: (_olds, news) => grant(news),
};

/** Locks earlier kubeconfigs out. It comes last, since the stack's output has the earlier one until the run succeeds. */
export const adminRevocation: Lifecycle<RevocationInputs> = {
  kind: 'AdminRevocation',
  notStored: ['context'],
  check(news, olds) {
    if (olds?.group === 'system:masters' && news.group !== olds.group) {
      console.warn(
        "The earlier kubeconfig is in system:masters, which Kubernetes can't lock out. It works until it expires.",
      );
    }
    return [];
  },
  create: revoke,
  update: (_olds, news) => revoke(news),
};

async function grant({ context, group }: AdminInputs): Promise<object> {
  if (!group.startsWith(ADMIN_GROUP_PREFIX)) return {};
  const kubernetes = new ControlPlaneClient(context);
  const roleRef = { apiGroup, kind: 'ClusterRole', name: 'cluster-admin' };
  await waitFor('Kubernetes to admit the kubeconfig', context.healthSeconds, async () => {
    await kubernetes.call('POST', BINDINGS, { metadata: { name: OUR_BINDING }, roleRef }).catch(tolerate(409));
    const { subjects = [] } = await kubernetes.call<Binding>('GET', `${BINDINGS}/${OUR_BINDING}`);
    const wanted = [...subjects.filter(({ name }) => name !== group), { apiGroup, kind: 'Group', name: group }];
    await kubernetes.call('PATCH', `${BINDINGS}/${OUR_BINDING}`, { subjects: wanted });
  });
  return {};
}

async function revoke({ context, group, isRotated }: RevocationInputs): Promise<object> {
  if (!group.startsWith(ADMIN_GROUP_PREFIX)) return {};
  const kubernetes = new ControlPlaneClient(context);
  await waitFor('Kubernetes to lock out earlier kubeconfigs', context.healthSeconds, async () => {
    await kubernetes.call('PATCH', `${BINDINGS}/${OUR_BINDING}`, {
      subjects: [{ apiGroup, kind: 'Group', name: group }],
    });
    // A stack's first kubeconfig may share its group with kubeadm's own clients, which must go on working.
    const path = `${BINDINGS}/${KUBEADM_ADMINS}`;
    const { subjects = [] } = (await kubernetes.call<Binding>('GET', path).catch(tolerate(404))) ?? {};
    if (!isRotated || !subjects.some(({ name }) => name === KUBEADM_ADMINS)) return;
    const narrowed = subjects.flatMap((subject) => (subject.name === KUBEADM_ADMINS ? KUBEADM_USERS : subject));
    await kubernetes.call('PATCH', path, { subjects: narrowed });
  });
  return {};
}
