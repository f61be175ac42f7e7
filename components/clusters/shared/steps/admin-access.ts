import { accessBindings, deleteBindings } from '../../../../lib/kubernetes/access-bindings';
import { tolerate } from '../../../../lib/kubernetes/http-status';
import type { Lifecycle } from '../../../../lib/pulumi/lifecycle';
import { waitFor } from '../../../../lib/retry';
import type { ClusterContext } from '../context';
import { ControlPlaneClient } from '../control-plane-client';

/** Kubernetes can't revoke a certificate. So each admin key has its own group, and only the newest group is bound. */
export const ADMIN_GROUP_PREFIX = 'proxmox-eksd:admins:';

const BINDINGS = '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings';
const OUR_BINDING = 'proxmox-eksd:admins';
const apiGroup = 'rbac.authorization.k8s.io';
// kubeadm uses this name both for its ClusterRoleBinding and for the group that it binds.
const KUBEADM_ADMINS = 'kubeadm:cluster-admins';
// kubeadm puts two users in that group: each control plane's admin.conf, and the API server when it calls a kubelet.
const KUBEADM_USERS = ['kubernetes-admin', 'kube-apiserver-kubelet-client'].map((name) => ({
  apiGroup,
  kind: 'User',
  name,
}));

interface AdminInputs {
  readonly context: ClusterContext;
  /** The RBAC group of the current kubeconfig. */
  readonly group: string;
  /** The ID of the restore, if any. A snapshot brings back old bindings, so the step must run again. */
  readonly restore?: string;
}

interface RevocationInputs extends AdminInputs {
  readonly isRotated: boolean;
}

interface Binding {
  readonly subjects?: readonly { readonly kind: string; readonly name: string }[];
}

/** Binds the current kubeconfig's group to cluster-admin. The previous kubeconfig keeps working. */
export const adminGrant: Lifecycle<AdminInputs> = {
  kind: 'AdminGrant',
  notStored: ['context'],
  create: grant,
  async update(olds, news) {
    if (news.restore && news.restore !== olds.restore) await dropRestoredAccess(news.context);
    return grant(news);
  },
};

/**
 * Unbinds the groups of earlier kubeconfigs. This step comes last, because the stack's output holds the previous
 * kubeconfig until the run succeeds.
 */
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

/** A snapshot has the roles of people who were removed since. Each stack's `access` binds its current ones again. */
async function dropRestoredAccess(context: ClusterContext): Promise<void> {
  const kubernetes = new ControlPlaneClient(context);
  await waitFor("Kubernetes to delete the snapshot's role bindings", context.healthSeconds, async () =>
    deleteBindings(kubernetes, await accessBindings(kubernetes)),
  );
}

async function grant({ context, group }: AdminInputs): Promise<object> {
  if (!group.startsWith(ADMIN_GROUP_PREFIX)) return {};
  const kubernetes = new ControlPlaneClient(context);
  const roleRef = { apiGroup, kind: 'ClusterRole', name: 'cluster-admin' };
  await waitFor('Kubernetes to grant access to the kubeconfig', context.healthSeconds, async () => {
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
    // A stack's first kubeconfig may share its group with kubeadm's own clients, and those must keep working.
    const path = `${BINDINGS}/${KUBEADM_ADMINS}`;
    const { subjects = [] } = (await kubernetes.call<Binding>('GET', path).catch(tolerate(404))) ?? {};
    if (!isRotated || !subjects.some(({ name }) => name === KUBEADM_ADMINS)) return;
    const narrowed = subjects.flatMap((subject) => (subject.name === KUBEADM_ADMINS ? KUBEADM_USERS : subject));
    await kubernetes.call('PATCH', path, { subjects: narrowed });
  });
  return {};
}
