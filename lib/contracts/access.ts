// What ClusterAccess shares with the plan, and with the steps that meet its objects in the cluster.

/** Every account and role binding of a ClusterAccess has this label. Its value identifies the stack's component. */
export const ACCESS_LABEL = 'proxmox-eksd/access';

/** A role for an entry of `access`, or for a group of the OIDC provider. */
export interface Grant {
  readonly kind: 'user' | 'group';
  /** A group's name has the prefix that the API server gives it. */
  readonly name: string;
  readonly role: string;
  /** This is absent if the role applies to the whole cluster. */
  readonly namespaces?: readonly string[];
}
