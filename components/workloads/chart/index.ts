import * as k8s from '@pulumi/kubernetes';
import * as pulumi from '@pulumi/pulumi';
import type { z } from 'zod';
import { type KubernetesCluster, workloadKubeconfigOf, workloadProviderOf } from '../../../lib/contracts/cluster';
import { type ConsentArgs, dataGuard } from '../../../lib/data-loss/guard';
import type { ReleaseName } from '../../../lib/kubernetes/helm-records';
import { podSecurityLabels } from '../../../lib/kubernetes/objects';
import { HELM_RELEASE, savedObjects } from '../../../lib/kubernetes/saved-objects';
import { chartLogin, chartRoute, type Login, type RemoteChart } from '../../../lib/mirrors/chart-download';
import { caFileRule, type MirrorPasswords, mirrorsSchema } from '../../../lib/mirrors/settings';
import { savedStack } from '../../../lib/pulumi/outputs';
import { type InputsOf, Step } from '../../../lib/pulumi/step';
import type { Transform } from '../../../lib/pulumi/transform';
import { readSettings } from '../../../lib/schema/read';
import { digestOf, metadataOf, readChart } from './files';
import { chartData, chartName } from './lifetime';
import { guardRelease } from './losses';
import { chartNamespace } from './namespace';
import { changedValues } from './preview';
import { type Rehearsal, rehearse } from './rehearsal';
import { chartPath, chartRevision, OUR_DESCRIPTION, type RevisionInputs, type Upgrade } from './revision';
import { chartRules } from './rules';
import { chartSchema, releaseOf } from './settings';
import { type ChartSource, sourceOf } from './source';
import { mergeHelmValues, type Values, valuesOfFiles } from './values';

const KEPT_REVISIONS = 10;

const argsSchema = chartSchema.extend({ mirrors: mirrorsSchema.prefault({}) });
type Settings = z.output<typeof argsSchema>;

export interface HelmChartArgs
  extends
    Omit<z.input<typeof argsSchema>, 'values' | 'version'>,
    ConsentArgs,
    Pick<MirrorPasswords, 'registryPasswords'> {
  readonly cluster: KubernetesCluster;
  /** The chart's exact version. For a chart from a repository or a registry, it may be a promise. */
  readonly version?: string | Promise<string>;
  /** The chart's values, which override those of `valuesFiles`. They may hold Outputs and secrets at any depth. */
  readonly values?: pulumi.Input<Values>;
  /** Values that override all others, and that are kept secret. */
  readonly secretValues?: pulumi.Input<Values>;
  /** The password that goes with `login`. */
  readonly password?: pulumi.Input<string>;
  readonly transform?: { readonly release?: Transform<k8s.helm.v3.ReleaseArgs> };
}

/** Installs a Helm chart. Resources that depend on this component wait until it is ready, and are deleted before it. */
export class HelmChart extends pulumi.ComponentResource {
  readonly release: k8s.helm.v3.Release;

  constructor(name: string, args: HelmChartArgs, options?: pulumi.ComponentResourceOptions) {
    const {
      cluster,
      values: given,
      secretValues,
      password,
      registryPasswords,
      transform,
      allowDataLoss,
      ...rest
    } = args;
    const { version } = rest;
    // The rules need only know that a promised version is there.
    const plain = { ...rest, version: version instanceof Promise ? '0.0.0' : version };
    const subject = `HelmChart "${name}"`;
    const settings = readSettings(subject, argsSchema, plain, [
      caFileRule,
      ...chartRules(name, password !== undefined),
    ]);
    super('proxmox-eksd:index:HelmChart', name, {}, options);

    const target = releaseOf(name, settings);
    dataGuard().allow(subject, allowDataLoss);
    guardRelease(dataGuard(), name, target);
    const common = { ...target, kubeconfig: workloadKubeconfigOf(cluster), seconds: settings.timeout };
    const first = { parent: this, dependsOn: dataGuard().passed() };
    const labels = settings.podSecurity ? podSecurityLabels(settings.podSecurity) : {};
    const namespace = new Step(
      chartNamespace,
      `${name}/${target.namespace}`,
      { kubeconfig: common.kubeconfig, name: target.namespace, labels, annotations: {} },
      { ...first, deletedWith: cluster.anchor },
    );
    const reserved = new Step(chartName, `${name}/${target.namespace}/${target.name}`, common, {
      parent: this,
      dependsOn: namespace,
    });

    const source = resolvedSource(settings, version);
    const origin = sourceOf(settings);
    const local = typeof origin === 'string' ? describeLocal(origin) : undefined;
    const remote = typeof origin === 'string' ? undefined : origin;
    const login = remote && loginOf(remote, settings, args);
    const values = allValues(settings, given, secretValues);
    const json = pulumi.secret(pulumi.jsonStringify(values));
    const revision = new Step<RevisionInputs, Upgrade>(
      chartRevision,
      name,
      {
        ...common,
        source,
        content: local?.content,
        route: remote && chartRoute(remote, settings.mirrors),
        login,
        values: json,
        skipCrds: settings.skipCrds,
        isSaved: isSaved(target),
      },
      { parent: this, dependsOn: reserved, additionalSecretOutputs: ['values'] },
    );

    const releaseArgs: k8s.helm.v3.ReleaseArgs = {
      ...target,
      // While a preview doesn't know the password, it has no archive either.
      chart: pulumi.unsecret(pulumi.output(login).apply(() => source.then(chartPath))),
      version: local?.version ?? source.then((known) => (known as RemoteChart).version),
      values,
      // Without this, Helm would keep the previous values when the last one is removed.
      resetValues: true,
      description: pulumi.interpolate`${OUR_DESCRIPTION}${revision.result.id}`,
      skipCrds: settings.skipCrds,
      timeout: settings.timeout,
      maxHistory: KEPT_REVISIONS,
    };
    const releaseOptions: pulumi.CustomResourceOptions = {
      parent: this,
      provider: workloadProviderOf(cluster),
      // Two releases of a chart would both want its cluster-scoped objects.
      deleteBeforeReplace: true,
      // A refresh reads the values back from Helm, which doesn't know which are secret.
      additionalSecretOutputs: ['values'],
    };
    transform?.release?.(releaseArgs, releaseOptions, name);
    const before = [reserved, revision];
    const dependsOn =
      secretValues && !pulumi.runtime.isDryRun()
        ? rehearseIfChanged(name, releaseArgs, { ...common, secretValues }, workloadProviderOf(cluster)).apply(
            () => before,
          )
        : before;
    this.release = new k8s.helm.v3.Release(name, releaseArgs, pulumi.mergeOptions(releaseOptions, { dependsOn }));

    const watched = { ...common, releaseId: this.release.id, version: releaseArgs.version, upgrade: revision.result };
    new Step(chartData, name, watched, { parent: this, deleteBeforeReplace: true });
    const changed = pulumi.all([revision.urn, json]).apply(([urn, text]) => changedValues(urn, text));
    this.registerOutputs(pulumi.runtime.isDryRun() ? { changedValues: pulumi.unsecret(changed) } : {});
  }
}

function allValues(
  settings: Settings,
  values: pulumi.Input<Values> = {},
  secretValues?: pulumi.Input<Values>,
): pulumi.Output<Values> {
  const ofFiles = valuesOfFiles(settings);
  const layers = [pulumi.output(values), secretValues ? pulumi.secret(secretValues) : pulumi.output({})];
  return pulumi.all(layers).apply((known) => mergeHelmValues(ofFiles, ...known));
}

/** The description is new whenever Helm is about to run. */
function rehearseIfChanged(
  resourceName: string,
  { chart, values = {}, description }: k8s.helm.v3.ReleaseArgs,
  rest: InputsOf<Omit<Rehearsal, 'chart' | 'values'>>,
  provider: k8s.Provider,
): pulumi.Output<void> {
  return pulumi.output({ ...rest, chart, values, description }).apply(async (known) => {
    const saved = (await savedStack()).outputsOf<{ description?: string }>('Release', resourceName);
    if (saved?.description !== known.description) await rehearse(known as Rehearsal, provider);
  });
}

async function isSaved({ name, namespace }: ReleaseName): Promise<boolean> {
  return (await savedObjects()).some(
    (one) => one.kind === HELM_RELEASE && one.name === name && one.namespace === namespace,
  );
}

async function resolvedSource(settings: Settings, version: HelmChartArgs['version']): Promise<ChartSource> {
  return sourceOf({ ...settings, version: version instanceof Promise ? await version : settings.version });
}

/** The version of a chart in the project, and the digest that shows an edit of its files. */
function describeLocal(path: string): { version: string; content: string } {
  const files = readChart(path);
  return { version: metadataOf(files).version, content: digestOf(files) };
}

function loginOf(
  source: RemoteChart,
  { login, mirrors }: Settings,
  args: HelmChartArgs,
): pulumi.Output<Login | undefined> {
  const own = login && { username: login.username, password: args.password ?? '' };
  return pulumi
    .secret({ own, passwords: args.registryPasswords ?? {} })
    .apply((known) => chartLogin(source, mirrors, known.own, known.passwords));
}
