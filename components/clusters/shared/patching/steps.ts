import { Readable } from 'node:stream';
import pLimit from 'p-limit';
import { OUTAGE_WARNINGS } from '../../../../lib/contracts/preview';
import { type NodeIdentity, type StepInputs, willPatch, willReboot } from '../../../../lib/contracts/steps';
import { APT_LIBRARY, MIRRORS_LIBRARY } from '../../../../lib/mirrors/machine';
import type { Lifecycle } from '../../../../lib/pulumi/lifecycle';
import { messageOf, waitFor } from '../../../../lib/retry';
import type { SshLogin } from '../../../../lib/ssh/connection';
import { script, type ScriptValues, withTimeoutFactor } from '../../../../lib/ssh/script';
import { execute, runScript } from '../../../../lib/ssh/session';
import { timeoutFactorOf } from '../context';

const LIBRARIES = [MIRRORS_LIBRARY, APT_LIBRARY, '../../scripts/machine', 'restart-reasons', 'updates'];
const SCRIPT_SECONDS = 3600;
const DOWNLOADS_AT_ONCE = 10;

// The delay lets the command answer before sshd stops.
const REBOOT = 'sudo -n systemd-run --quiet --collect --on-active=1 --timer-property=AccuracySec=1ms systemctl reboot';
const BOOT_STATE = 'cat /proc/sys/kernel/random/boot_id; sudo -n systemctl is-system-running || true';

export interface Means {
  /** The settings of the apt mirror and the proxy. */
  readonly apt: ScriptValues;
  readonly healthSeconds: number;
}

export interface Target {
  readonly name: string;
  readonly login: SshLogin;
}

export type NodeAccess = NodeIdentity & Means & Pick<Target, 'login'>;
const NOT_STORED = ['login', 'apt', 'healthSeconds'] as const;

const ask = (login: SshLogin, command: string): Promise<string> => execute(login, command, Readable.from([]));

const reach = ({ node, login, healthSeconds }: NodeAccess): Promise<string> =>
  waitFor(`SSH on ${node.name}`, healthSeconds, () => ask(login, 'true'));

function run({ name, login }: Target, { apt, healthSeconds }: Means, step: string, values = {}): Promise<string> {
  const scaled = withTimeoutFactor(script(__dirname, step, SCRIPT_SECONDS, LIBRARIES), timeoutFactorOf(healthSeconds));
  return runScript(name, login, scaled, { ...apt, ...values });
}

/** After a killed run, the node may still be restarting. */
async function runOnceReached(inputs: NodeAccess, step: string, values?: ScriptValues): Promise<string> {
  await reach(inputs);
  return run({ name: inputs.node.name, login: inputs.login }, inputs, step, values);
}

/** A node answers for some seconds after the command, so only a new boot ID proves that it has restarted. */
async function reboot({ node, login, healthSeconds }: NodeAccess, oldBoot: string): Promise<void> {
  await ask(login, REBOOT);
  await waitFor(`${node.name} to come back from its restart`, healthSeconds, async () => {
    const [boot, state = ''] = (await ask(login, BOOT_STATE)).split('\n');
    if (boot === oldBoot) throw new Error('it has not gone down');
    if (!['running', 'degraded'].includes(state)) throw new Error(`systemd reports "${state}"`);
  }).catch((error: unknown) => {
    throw new Error(
      `${messageOf(error)}. The roll stops here. Look at the machine's console, and then run \`up\` again`,
    );
  });
}

interface DownloadInputs extends Means {
  /** Each node's counter. A change makes the step run. */
  readonly counters: Readonly<Record<string, number>>;
  /** The nodes that this run will patch, with the logins that the last run used. */
  readonly due: readonly Target[];
}

async function download(news: DownloadInputs): Promise<object> {
  const limit = pLimit(DOWNLOADS_AT_ONCE);
  const failures: string[] = [];
  async function downloadOn(target: Target): Promise<void> {
    // Where one node has failed, the rest would mostly wait just as long for the same mirror.
    if (failures.length > 0) return;
    // The same run may be changing the key or the bastion. If the node is down, its turn or the first drain says so.
    const skip = (error: unknown): void =>
      console.warn(`${target.name} will download its updates in its turn, as it doesn't answer: ${messageOf(error)}`);
    if (!(await ask(target.login, 'true').then(() => true, skip))) return;
    await run(target, news, 'download-updates').catch((error: unknown) => failures.push(messageOf(error)));
  }
  await Promise.all(news.due.map((target) => limit(() => downloadOn(target))));
  if (failures.length > 0) throw new Error(`${failures.join('\n')}\nNo node has been patched.`);
  return {};
}

/** Has every node fetch its updates before the first turn, so that a bad mirror or a full disk disturbs nothing. */
export const patchDownload: Lifecycle<DownloadInputs> = {
  kind: 'PatchDownload',
  notStored: ['due', 'apt', 'healthSeconds'],
  create: download,
  update: (_olds, news) => download(news),
};

type FirstPatchInputs = NodeAccess & { readonly counter: number };

async function patchUnlessJoined(news: FirstPatchInputs): Promise<{ result: number }> {
  const answer = await runOnceReached(news, 'finish-patch', { IS_DRAINED: false });
  if (answer === 'joined') return { result: 0 };
  if (answer) await reboot(news, answer);
  return { result: news.counter };
}

/** Updates a new machine before it joins, with no drain. The result is the counter that this has satisfied, or 0. */
export const firstPatch: Lifecycle<FirstPatchInputs, { result: number }> = {
  kind: 'FirstPatch',
  notStored: [...NOT_STORED, 'counter'],
  create: patchUnlessJoined,
  update: (olds, news) =>
    olds.incarnation === news.incarnation ? Promise.resolve({ result: olds.result }) : patchUnlessJoined(news),
};

type PatchInputs = StepInputs['Patch'] &
  NodeAccess & {
    /** The result of the node's FirstPatch step. */
    readonly joinedAt: number;
    readonly isLoneControlPlane: boolean;
  };

async function patchIfRaised(news: PatchInputs, olds?: PatchInputs & { result: string }): Promise<{ result: string }> {
  const before = olds?.incarnation === news.incarnation ? olds : { counter: news.joinedAt, result: '' };
  // Lowering the counter calls off a restart that a failed run has left undone.
  if (!willPatch(before, news)) return { result: news.counter < before.counter ? '' : before.result };
  const boot = await runOnceReached(news, 'patch');
  // An update that has broken sshd must not reach the next node.
  await reach(news);
  // With the counter, a second patch during one boot has a result of its own.
  return { result: boot ? `${boot}/${news.counter}` : before.result };
}

/** Updates a node in its turn. The result is `rebootRequest`, which changes only if the node must be drained. */
export const nodePatch: Lifecycle<PatchInputs, { result: string }> = {
  kind: 'Patch',
  notStored: [...NOT_STORED, 'joinedAt', 'isLoneControlPlane'],
  check(news, olds) {
    if (news.isLoneControlPlane && willPatch(olds, news)) {
      console.warn(`${news.node.name} ${OUTAGE_WARNINGS.loneControlPlane} It restarts only if an update needs that.`);
    }
    return [];
  },
  create: (news) => patchIfRaised(news),
  update: (olds, news) => patchIfRaised(news, olds),
};

type RebootInputs = StepInputs['Reboot'] & NodeAccess;

async function finishPatch(news: RebootInputs, olds?: RebootInputs): Promise<object> {
  if (!willReboot(olds, news)) return {};
  // The node itself says whether it still needs the restart, as a killed run may have got that far.
  const boot = await runOnceReached(news, 'finish-patch', { IS_DRAINED: true });
  if (boot) await reboot(news, boot);
  return {};
}

/** Installs the updates that had to wait for the drain, and restarts the node. */
export const nodeReboot: Lifecycle<RebootInputs> = {
  kind: 'Reboot',
  notStored: NOT_STORED,
  create: (news) => finishPatch(news),
  update: (olds, news) => finishPatch(news, olds),
};
