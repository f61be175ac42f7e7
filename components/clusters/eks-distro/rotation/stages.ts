// The steps that rotation/index.ts declares. Each is saved when its stage is over, and is safe to run again.
import type { StepInputs } from '../../../../lib/contracts/steps';
import { reissueTokens } from '../../../../lib/kubernetes/token-secrets';
import { type Lifecycle, newResult } from '../../../../lib/pulumi/lifecycle';
import { isUnknown } from '../../../../lib/pulumi/unofficial/sdk';
import type { ScriptValues } from '../../../../lib/ssh/script';
import type { ClusterContext } from '../../shared/context';
import { ControlPlaneClient } from '../../shared/control-plane-client';
import { inTurn, obstacles, requireAllControlPlanes, runOn } from '../in-turn';
import { SCRIPTS } from '../scripts';
import type { NodeKeys } from './history';
import { dropOnKubelets, switchKubelets, trustOnWorkers } from './kubelets';
import { restartApiClients } from './pods';
import { publishCas } from './published-cas';

const EDIT = 'cluster.rotateCa';

type BeginInputs = StepInputs['KeysBegin'] & { readonly context: ClusterContext; readonly caCerts: readonly string[] };

/** Records a rotation before any node changes. Its result is new for each rotation or undo, so every stage runs. */
export const keysBegin: Lifecycle<BeginInputs, { result: string }> = {
  kind: 'KeysBegin',
  notStored: ['context'],
  ignoreInDiff: ['from'],
  check: ({ context, from, generation }) => (from === generation || isUnknown(context) ? [] : obstacles(context, EDIT)),
  create: newResult,
  update: newResult,
};

interface StageInputs {
  readonly context: ClusterContext;
  readonly attempt: string;
  readonly keys: NodeKeys;
}

function stage<Inputs extends StageInputs, Result extends object>(
  kind: Lifecycle<Inputs>['kind'],
  work: (news: Inputs) => Promise<Result>,
): Lifecycle<Inputs, Result> {
  const notStored = ['context', 'keys', 'former'] as (keyof Inputs)[];
  return { kind, notStored, create: work, update: (_olds, news) => work(news) };
}

const authoritiesOf = ({ ca, frontProxyCa, etcdCa }: NodeKeys): NodeKeys['ca'][] => [ca, frontProxyCa, etcdCa];

/** Returns what each control plane has reported. */
async function onControlPlanes({ context, keys }: StageInputs, values: ScriptValues): Promise<string[]> {
  await requireAllControlPlanes(context, EDIT);
  const wanted = {
    CERTS: authoritiesOf(keys).map(({ cert }) => cert),
    KEYS: authoritiesOf(keys).map(({ key }) => key),
    SA_KEY: keys.serviceAccount.key,
    SA_PUBLIC_KEY: keys.serviceAccount.publicKey,
  };
  const reports: string[] = [];
  await inTurn(context, async (member) =>
    reports.push(await runOn(context, member, SCRIPTS.rotateControlPlane, { ...wanted, ...values })),
  );
  return reports;
}

interface NodeStageInputs extends StageInputs {
  /** Each node's incarnation and the ID of any restore, by the node's name. It is set only during a rotation. */
  readonly machines?: Readonly<Record<string, string>>;
}

/** A stage that runs again for a node that has joined since, as one does in a restore or in place of a dead one. */
function nodeStage<Inputs extends NodeStageInputs, Result extends object>(
  kind: Lifecycle<Inputs>['kind'],
  work: (news: Inputs) => Promise<Result>,
): Lifecycle<Inputs, Result> {
  return {
    ...stage(kind, work),
    ignoreInDiff: ['machines'],
    needsUpdate: ({ machines = {} }, olds) =>
      Object.entries(machines).some(([name, id]) => olds.machines?.[name] !== id),
  };
}

export const keysTrust = nodeStage('KeysTrust', async (news: NodeStageInputs) => {
  await trustOnWorkers(news.context, news.keys.ca.cert);
  await onControlPlanes(news, { STAGE: 'trust' });
  return {};
});

/** The result is the time, in seconds, since when every control plane signs with the wanted keys. */
export const keysSwitch = nodeStage('KeysSwitch', async (news: NodeStageInputs & { readonly former?: NodeKeys }) => {
  const former = news.former as NodeKeys;
  const FORMER_CERTS = authoritiesOf(former).map(({ cert }) => cert);
  const times = await onControlPlanes(news, { STAGE: 'switch', FORMER_CERTS, FORMER_CA_KEY: former.ca.key });
  const result = Math.max(...times.map(Number));
  await switchKubelets(news.context, news.keys.ca.cert, result);
  return { result };
});

interface RestorableInputs extends StageInputs {
  /** The ID of the restore, if any. A snapshot may bring back an earlier CA, with its tokens and its pods. */
  readonly restore?: string;
}

type PodsInputs = RestorableInputs & { readonly switched: number };

async function restartPods({ context, keys, switched }: PodsInputs): Promise<object> {
  await reissueTokens(new ControlPlaneClient(context), keys.serviceAccount.publicKey, context.healthSeconds);
  await restartApiClients(context, keys.ca.cert, switched);
  return {};
}

export const keysPods: Lifecycle<PodsInputs> = {
  ...stage('KeysPods', restartPods),
  update: async (olds, news) =>
    olds.attempt !== news.attempt || olds.switched !== news.switched || news.restore ? restartPods(news) : {},
};

/** Once this is saved, the rotation can't be undone, because some node may already refuse the former keys. */
export const keysCommit: Lifecycle<Pick<StageInputs, 'attempt'>> = { kind: 'KeysCommit' };

async function publish({ context, keys }: StageInputs): Promise<object> {
  await publishCas(context, keys);
  return {};
}

async function drop(news: RestorableInputs): Promise<object> {
  await dropOnKubelets(news.context, news.keys.ca.cert);
  await onControlPlanes(news, { STAGE: 'drop' });
  return publish(news);
}

export const keysDrop: Lifecycle<RestorableInputs> = {
  ...stage('KeysDrop', drop),
  update: async (olds, news) => (olds.attempt !== news.attempt ? drop(news) : news.restore ? publish(news) : {}),
};
