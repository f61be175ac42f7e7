// The fields that this package reads of Kubernetes' objects, as the API sends them in JSON. The types of
// @kubernetes/client-node describe its own decoded objects, in which timestamps are Dates and every field is optional.

export interface TypeMeta {
  readonly apiVersion: string;
  readonly kind: string;
}

export const groupOf = ({ apiVersion }: TypeMeta): string => apiVersion.split('/').at(-2) ?? '';
export const versionOf = ({ apiVersion }: TypeMeta): string => apiVersion.split('/').at(-1) ?? '';

/** Returns the kind and group without the version, such as `Deployment.apps` or `Secret`. */
export const typeOf = (object: TypeMeta): string => [object.kind, groupOf(object)].filter(Boolean).join('.');

export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly generation?: number;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly finalizers?: readonly string[];
  readonly ownerReferences?: readonly {
    readonly uid: string;
    readonly kind?: string;
    readonly name?: string;
    readonly controller?: boolean;
  }[];
  readonly managedFields?: readonly { readonly manager: string }[];
  readonly deletionTimestamp?: string;
}

/** An object as a manifest declares it. */
export interface KubernetesObject extends TypeMeta {
  readonly metadata: ObjectMeta;
}

export interface StatusCondition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly observedGeneration?: number;
}

export interface ObjectStatus {
  readonly observedGeneration?: number;
  readonly conditions?: readonly StatusCondition[];
}

/** An object of any kind, as the cluster returns it. */
export interface LiveObject {
  readonly metadata: ObjectMeta;
  readonly status?: ObjectStatus;
}

export interface ContainerStatus {
  readonly name: string;
  readonly imageID: string;
  readonly restartCount: number;
  readonly state: { readonly waiting?: { readonly reason: string; readonly message?: string } };
}

export interface Pod extends LiveObject {
  readonly spec: {
    readonly nodeName?: string;
    readonly containers: readonly { readonly image: string }[];
    readonly volumes?: readonly { readonly persistentVolumeClaim?: { readonly claimName: string } }[];
  };
  readonly status: ObjectStatus & {
    readonly phase: string;
    readonly containerStatuses?: readonly ContainerStatus[];
    readonly initContainerStatuses?: readonly ContainerStatus[];
  };
}

interface NodeSelectorRequirement {
  readonly key: string;
  readonly values?: readonly string[];
}

interface NodeSelectorTerm {
  readonly matchExpressions?: readonly NodeSelectorRequirement[];
  readonly matchFields?: readonly NodeSelectorRequirement[];
}

export interface PersistentVolume {
  readonly metadata: ObjectMeta;
  readonly spec: {
    readonly claimRef?: { readonly namespace: string; readonly name: string; readonly uid: string };
    readonly storageClassName?: string;
    readonly persistentVolumeReclaimPolicy: string;
    readonly csi?: { readonly driver: string };
    readonly hostPath?: { readonly path: string };
    readonly local?: { readonly path: string };
    readonly nodeAffinity?: { readonly required?: { readonly nodeSelectorTerms: readonly NodeSelectorTerm[] } };
  };
  readonly status?: { readonly phase?: string };
}

export interface PersistentVolumeClaim {
  readonly metadata: ObjectMeta;
  readonly spec: {
    readonly volumeName?: string;
    readonly resources: { readonly requests: { readonly storage: string } };
  };
}

export const TOLERATE_EVERY_TAINT = { operator: 'Exists' };

export const TOLERATE_CONTROL_PLANE = {
  key: 'node-role.kubernetes.io/control-plane',
  operator: 'Exists',
  effect: 'NoSchedule',
};

/** The labels that make a namespace enforce, audit and warn about this Pod Security level. */
export const podSecurityLabels = (level: string): Record<string, string> =>
  Object.fromEntries(['enforce', 'audit', 'warn'].map((mode) => [`pod-security.kubernetes.io/${mode}`, level]));
