import * as pulumi from '@pulumi/pulumi';
import { digest } from '../../../lib/digest';
import { mirrored } from '../../../lib/mirrors/download';
import { machineMirrors } from '../../../lib/mirrors/machine';
import { trustedCa } from '../../../lib/mirrors/settings';
import type { PendingValues } from '../../../lib/ssh/remote-step';
import { hostAndPort, internalEndpoint } from '../shared/api-address';
import { type CheckedNode, isControlPlane, mayHoldVip } from '../shared/args';
import { type Passwords, proxyEnvironment } from '../shared/containerd';
import { API_PORT } from '../shared/control-plane-client';
import { commandLineOf, extraArgsOf } from '../shared/extra-args';
import type { Program } from '../shared/flags';
import { settingsOfNode } from '../shared/node-kubelet';
import { nodeTaints } from '../shared/node-metadata';
import { tokenFrom } from '../shared/steps/bootstrap-token';
import type { Settings } from './args';
import type { Crictl } from './crictl';
import type { Encryption } from './encryption';
import { discoveryConfig, joinConfig, type Registration } from './kubeadm';
import type { Artifact, Manifest } from './manifest';
import { kubeProxyConfig } from './metrics';
import { nodeFiles } from './node-files';
import type { Pki } from './pki';
import { revisionOf } from './revision';
import { type ComponentVersions } from './versions';

const CONTROL_PLANE_ONLY = ['kubectl', 'etcdctl', 'etcdutl'];

/** Computes the variables that each of a node's scripts receives. */
export class ScriptInputs {
  readonly controlPlanes: readonly CheckedNode[];
  private readonly mirrorCa: string;
  private readonly tokens = new Map<string, pulumi.Output<string>>();

  constructor(
    readonly settings: Settings,
    readonly pki: Pki,
    readonly encryption: Encryption,
    private readonly manifest: pulumi.Output<Manifest>,
    readonly passwords: pulumi.Output<Passwords>,
    private readonly versions: Promise<ComponentVersions>,
  ) {
    this.controlPlanes = settings.nodes.filter(isControlPlane);
    this.mirrorCa = trustedCa(settings.mirrors);
  }

  /**
   * Changes exactly when the node must be drained and configured again. It depends only on settings, so a preview knows
   * it.
   */
  revision(node: CheckedNode): pulumi.Output<string> {
    return this.passwords.apply(async (passwords) =>
      revisionOf(
        settingsOfNode(this.settings, node),
        isControlPlane(node),
        this.mirrorCa,
        passwords,
        await this.versions,
      ),
    );
  }

  token(node: CheckedNode): pulumi.Output<string> {
    const { name, incarnation = '' } = node;
    const token =
      this.tokens.get(name) ?? this.pki.deriveToken(pulumi.interpolate`join ${name} ${incarnation}`).apply(tokenFrom);
    this.tokens.set(name, token);
    return token;
  }

  prepare(node: CheckedNode, crictl: Crictl): PendingValues {
    const settings = settingsOfNode(this.settings, node);
    const { artifacts: mirror } = settings.mirrors;
    const flagsOf = (program: Program): string[] => commandLineOf(extraArgsOf(settings, program));
    const known = pulumi.all([this.manifest, this.passwords, this.pki.caCerts, this.revision(node), crictl]);
    const entryOf = ({ architecture, name, sha256, url }: Artifact): string =>
      `${architecture} ${name} ${sha256} ${mirrored(url, mirror)}`;
    return known.apply(([manifest, passwords, cas, revision, tools]) => {
      // The files leave out the node's taints, so that editing a taint runs no script on the node.
      const files = nodeFiles(settings, manifest, registration(node), passwords);
      const artifacts = manifest.artifacts.filter(
        ({ name }) => isControlPlane(node) || !CONTROL_PLANE_ONLY.includes(name),
      );
      return {
        ADDRESS: node.address,
        CONTROL_PLANE: isControlPlane(node),
        HOLDS_VIP: mayHoldVip(settings, node),
        CLUSTER_CA: cas.join(''),
        ...machineMirrors(settings.mirrors, passwords.proxy),
        PROXY: proxyEnvironment(settings, passwords),
        ARTIFACTS: artifacts.map(entryOf),
        CRICTL: tools.map(entryOf),
        PATHS: Object.keys(files),
        CONTENTS: Object.values(files),
        NEXT_REVISION: revision,
        ETCD_VERSION: manifest.etcdVersion,
        HAS_OWN_KUBELET: node.kubelet !== undefined,
        KUBELET_FLAGS: flagsOf('kubelet'),
        API_SERVER_FLAGS: isControlPlane(node) ? flagsOf('apiServer') : [],
        CONTROLLER_MANAGER_FLAGS: isControlPlane(node) ? flagsOf('controllerManager') : [],
        SCHEDULER_FLAGS: isControlPlane(node) ? flagsOf('scheduler') : [],
        ETCD_FLAGS: isControlPlane(node) ? flagsOf('etcd') : [],
      };
    });
  }

  /** Returns the variables for the scripts that create, restore or join the cluster. */
  bootstrapValues(node: CheckedNode): PendingValues {
    const api = { VIP: this.settings.vip ?? '', API_SERVER: hostAndPort(internalEndpoint(this.settings, API_PORT)) };
    const SERVING_CERTIFICATE = this.settings.kubeletServingCertificates;
    const common = { ADDRESS: node.address, ...api, REVISION: this.revision(node), SERVING_CERTIFICATE };
    if (!isControlPlane(node)) return pulumi.output(common);
    const PEERS = this.controlPlanes.map(({ address }) => address);
    const known = pulumi.all([common, this.pki.controlPlaneFiles, this.encryption.joiningConfig]);
    return known.apply(([values, keys, encryption]) => {
      const files = { ...keys, 'encryption.yaml': encryption };
      return { ...values, PEERS, PKI_PATHS: Object.keys(files), PKI_CONTENTS: Object.values(files) };
    });
  }

  join(node: CheckedNode): PendingValues {
    return pulumi
      .all([this.bootstrapValues(node), this.token(node), this.pki.ca.cert])
      .apply(([values, token, ca]) => ({
        ...values,
        DISCOVERY: discoveryConfig(this.settings, ca, token),
        JOIN_CONFIG: joinConfig(
          this.settings,
          { ...registration(node), taints: nodeTaints(this.settings, node) },
          token,
        ),
      }));
  }

  configure(node: CheckedNode, drained: pulumi.Output<string>): PendingValues {
    // The script ignores DRAINED. It makes the step run after every drain, even one that undoes a failed change.
    const common = { ADDRESS: node.address, REVISION: this.revision(node), DRAINED: drained };
    if (!isControlPlane(node)) return pulumi.output(common);
    const { cni, ignorePreflightErrors } = this.settings;
    return pulumi.output({
      ...common,
      FIRST: node.id === this.controlPlanes[0]?.id,
      LAST: node.id === this.controlPlanes.at(-1)?.id,
      VERSION: this.manifest.kubernetes.tag,
      COREDNS_IMAGE: this.manifest.coredns.apply(({ repository, tag }) => `${repository}/coredns:${tag}`),
      KUBE_PROXY_DIGEST: cni === 'cilium' ? '' : digest({ config: kubeProxyConfig(this.settings) }),
      IGNORED_CHECKS: ignorePreflightErrors,
    });
  }
}

function registration(node: CheckedNode): Registration {
  return { name: node.name, address: node.address, ipv6Address: node.ipv6Address, controlPlane: isControlPlane(node) };
}
