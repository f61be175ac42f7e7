import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import type { KubernetesCluster } from '../../../lib/contracts/cluster';
import { PROXMOX_CSI_DRIVER } from '../../../lib/contracts/names';
import type { ProxmoxCsiOutputs } from '../../../lib/contracts/preview';
import type { Storage } from '../../../lib/contracts/storage';
import { chartVersion } from '../../../lib/kubernetes/chart-version';
import { contentName } from '../../../lib/kubernetes/content-name';
import { reserveNames } from '../../../lib/kubernetes/reserve';
import { caFileRule, type MirrorsArgs } from '../../../lib/mirrors/settings';
import type { SavedStack } from '../../../lib/pulumi/saved-stack';
import type { Transform } from '../../../lib/pulumi/transform';
import type { Problem } from '../../../lib/schema/problems';
import { readSettings } from '../../../lib/schema/read';
import {
  caRule,
  CHART,
  chartSource,
  chartValues,
  classParameters,
  csiArgsSchema,
  secretFiles,
  tokenRule,
  valuesRule,
} from './proxmox-csi-chart';
import { DEFAULT_CSI_CHART, type proxmoxCsiSchema } from './proxmox-csi-settings';
import { declareClass, type DefaultClassArgs, privilegedNamespace } from './storage-class';

const NAMESPACE = 'csi-proxmox';

/** `endpoint` and `region` are required here. Only a stack file can take them from its other sections. */
export interface ProxmoxCsiStorageArgs extends z.input<typeof proxmoxCsiSchema>, DefaultClassArgs {
  readonly cluster: KubernetesCluster;
  /** The StorageClass's name. Default: `proxmox`. */
  readonly className?: string;
  /**
   * A Proxmox API token, as `user@realm!id=secret`. It is stored in the cluster, so create one for the plugin alone. A
   * change restarts the controller.
   */
  readonly apiToken: pulumi.Input<string>;
  readonly mirrors?: MirrorsArgs;
  readonly transform?: { readonly release?: Transform<k8s.helm.v3.ReleaseArgs> };
}

/**
 * Provides volumes as Proxmox disks, through the Proxmox CSI plugin. The disks outlive the nodes and the cluster, so
 * the component has no `goesWith`.
 */
export class ProxmoxCsiStorage extends pulumi.ComponentResource implements Storage {
  readonly className: pulumi.Output<string>;
  readonly release: k8s.helm.v3.Release;

  constructor(name: string, args: ProxmoxCsiStorageArgs, options?: pulumi.ComponentResourceOptions) {
    const { cluster, apiToken, transform, ...plain } = args;
    const subject = `ProxmoxCsiStorage "${name}"`;
    const missingToken = (): Iterable<Problem> => tokenRule('apiToken', Boolean(apiToken));
    const settings = readSettings(subject, csiArgsSchema, plain, [missingToken, caRule, valuesRule, caFileRule]);
    super('proxmox-eksd:index:ProxmoxCsiStorage', name, {}, options);

    const objectOptions = reserveNames(name, cluster, { parent: this });
    // When the whole cluster is destroyed, the driver needs no delete of its own, but the wait for its volumes must
    // run.
    const child = { ...objectOptions, deletedWith: cluster.anchor };
    const files = pulumi.secret(apiToken).apply((token) => secretFiles(subject, settings, token));
    // The controller reads its Secret only at startup, so new content gets a new name. The digest in the name need not
    // be secret, because a token is too long to guess.
    const config = { resourceName: name, kind: 'Secret', namespace: NAMESPACE, prefix: 'config' } as const;
    const secretName = pulumi.unsecret(files.apply((content) => contentName(config, content)));
    const secret = new k8s.core.v1.Secret(
      name,
      { metadata: { name: secretName, namespace: NAMESPACE }, stringData: files },
      { ...child, dependsOn: privilegedNamespace(name, NAMESPACE, child) },
    );

    const releaseArgs: k8s.helm.v3.ReleaseArgs = {
      ...chartSource(settings),
      name: CHART,
      namespace: NAMESPACE,
      version: chartVersion(name, settings.version, DEFAULT_CSI_CHART),
      values: secretName.apply((known) => chartValues(settings, known)),
      timeout: 600,
    };
    const releaseOptions = { ...child };
    transform?.release?.(releaseArgs, releaseOptions, name);
    this.release = new k8s.helm.v3.Release(
      name,
      releaseArgs,
      pulumi.mergeOptions(releaseOptions, { dependsOn: secret }),
    );

    const { className } = settings;
    const parameters = classParameters(settings);
    const driver = [this.release];
    const savedIn = (saved: SavedStack): string | undefined =>
      saved.outputsOf<{ region?: string }>('ProxmoxCsiStorage', name)?.region;
    this.className = declareClass(
      name,
      {
        cluster,
        className,
        isDefault: settings.default,
        provisioner: PROXMOX_CSI_DRIVER,
        parameters,
        driver,
        chartVersion: releaseArgs.version,
        region: { wanted: settings.region, savedIn },
      },
      objectOptions,
    );
    // The next run compares its region with the one in state.
    const outputs: ProxmoxCsiOutputs = { region: settings.region };
    this.registerOutputs({ className: this.className, ...outputs });
  }
}
