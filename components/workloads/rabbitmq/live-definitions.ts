// Applies a change of the definitions to running brokers. scripts/apply-definitions.erl does the work inside one.
import { consentOfThisRun, entryFor, type Loss, refusalOf } from '../../../lib/data-loss/consent';
import { redact } from '../../../lib/redact';
import { PermanentError } from '../../../lib/retry';
import type { Exec } from './brokers';
import { scriptText } from './conf';
import { type Change, entriesOf, identityOf, keyOf, renderEntries, type Section } from './definitions/changes';
import { label, quote } from './definitions/report';

export interface DefinitionsEdit {
  /** The rendered definitions that the brokers should have. */
  readonly definitions: string;
  readonly changes: readonly Change[];
  /** Differs after each finished edit, so that an entry of `allowDataLoss` doesn't cover a later queue. */
  readonly epoch: string;
}

interface Thing {
  readonly kind: 'queue' | 'exchange';
  readonly vhost: string;
  readonly name: string;
}

/** Something that would be deleted and has messages, or that a client has declared in a vhost that would be. */
interface Finding extends Thing {
  /** A stream has `some` messages. A queue with `traffic` is empty only because its consumers keep up. */
  readonly holds: number | 'some' | 'traffic' | 'unknown';
}

interface Answer {
  readonly findings?: readonly Finding[];
  /** What the edit adds although it already exists with other settings. */
  readonly unlike?: readonly Thing[];
  readonly error?: string;
}

const TOPOLOGY: readonly Section[] = ['queues', 'exchanges', 'bindings'];
// The entries of a group refer to each other, so it is imported whole, which restores any that was deleted by hand.
// Of the other sections only the changed entries are, because an import restarts a shovel.
const GROUPS: readonly (readonly Section[])[] = [TOPOLOGY, ['users', 'vhosts', 'permissions', 'topic_permissions']];
// The script comes on standard input too, because a command is part of a URL, whose length a proxy limits. `head` is
// needed because that input is never closed.
const EVALUATE =
  'IFS= read -rd "" script && umask 077 && head -n 1 >/tmp/definitions-request.json && rabbitmqctl eval "$script"';
const IS_TRANSIENT = /(?<![\w-])timeout|timed out|unavailable|nodedown|noproc|noconnection/i;

/** A queue gets a member only on the brokers that are up, and an import of exchanges or bindings may declare one. */
export const needsEveryBroker = (changes: readonly Change[]): boolean =>
  changes.some(({ section, action }) => TOPOLOGY.includes(section) && action !== 'remove');

export const mayDeleteData = ({ section, action }: Change): boolean =>
  section === 'queues' ? action !== 'add' : section === 'vhosts' && action === 'remove';

/** Returns the data that the edit would delete, and changes nothing. */
export async function lossesOf(exec: Exec, edit: DefinitionsEdit): Promise<Loss[]> {
  return describeLosses((await ask(exec, edit, [], true)).findings ?? [], edit);
}

/** Throws, and deletes no queue or vhost, if that would lose data without an entry in `allowed`. */
export async function applyEdit(exec: Exec, edit: DefinitionsEdit, allowed = consentOfThisRun() ?? []): Promise<void> {
  const { findings, unlike = [] } = await ask(exec, edit, allowed, false);
  if (findings) throw new PermanentError(refusalOf(describeLosses(findings, edit), []));
  for (const thing of unlike) {
    console.warn(`The ${thing.kind} ${label(thing)} exists with other settings than the definitions', and keeps them.`);
  }
}

/** Imports every entry, and removes nothing. */
export async function importAll(exec: Exec, definitions: string): Promise<void> {
  const changes = [...entriesOf(definitions).values()].map((entry): Change => ({ ...entry, action: 'add' }));
  await ask(exec, { definitions, changes, epoch: '' }, [], false);
}

async function ask(exec: Exec, edit: DefinitionsEdit, allowed: readonly string[], isPreview: boolean): Promise<Answer> {
  const request = requestOf(edit, new Set(allowed), isPreview);
  const output = await exec(['bash', '-c', EVALUATE], `${scriptText('apply-definitions.erl')}\0${request}\n`);
  const answer = JSON.parse(Buffer.from(output.split('\n')[0] ?? '', 'base64').toString()) as Answer;
  if (answer.error === undefined) return answer;
  const reason = /password/i.test(answer.error) ? "see the broker's log" : redact(answer.error);
  if (IS_TRANSIENT.test(answer.error)) throw new Error(reason);
  throw new PermanentError(`RabbitMQ refused the change of its definitions; fix or undo the edit: ${reason}`);
}

function requestOf(edit: DefinitionsEdit, allowed: ReadonlySet<string>, isPreview: boolean): string {
  const { changes, epoch } = edit;
  const wanted = [...entriesOf(edit.definitions).values()];
  const actions = new Map(changes.map((change) => [keyOf(change), change.action]));
  const declaring = new Set(changes.filter(({ action }) => action !== 'remove').map(({ section }) => section));
  const whole = GROUPS.filter((group) => group.some((section) => declaring.has(section))).flat();
  const withAction = (action: Change['action']): string =>
    renderEntries(wanted.filter((entry) => actions.get(keyOf(entry)) === action));
  const removed = changes.filter(({ action }) => action === 'remove').map(({ section, id }) => ({ section, text: id }));
  const consented = changes
    .filter(mayDeleteData)
    .map(placeOf)
    .filter((place) => allowed.has(entryOf(place, epoch)));
  const members = {
    import: renderEntries(wanted.filter((entry) => whole.includes(entry.section) || actions.has(keyOf(entry)))),
    add: withAction('add'),
    change: withAction('change'),
    remove: renderEntries(removed),
    consented: JSON.stringify(consented),
    needsEveryBroker: needsEveryBroker(changes),
    isPreview,
  };
  return `{${Object.entries(members)
    .map(([key, json]) => `"${key}":${json}`)
    .join(',')}}`;
}

/** A queue, or with null a whole vhost. */
type Place = readonly [vhost: string, queue: string | null];

function placeOf(change: Change): Place {
  const { vhost, name = '' } = identityOf(change);
  return vhost === undefined ? [name, null] : [vhost, name];
}

function entryOf([vhost, queue]: Place, epoch: string): string {
  const plain = (name: string): string => name.replace(/[^\w.-]/g, '_');
  const inVhost = vhost === '/' ? '' : `${plain(vhost)}/`;
  return entryFor(queue === null ? `vhost/${plain(vhost)}` : `queue/${inVhost}${plain(queue)}`, [epoch, vhost, queue]);
}

function contentsOf({ holds }: Finding): string {
  if (holds === 'traffic') return 'the messages that are passing through it';
  if (holds === 'unknown') return "any messages that it holds (it didn't answer)";
  return holds === 'some' ? 'its messages' : `its ${holds} message${holds === 1 ? '' : 's'}`;
}

function describeLosses(findings: readonly Finding[], { changes, epoch }: DefinitionsEdit): Loss[] {
  const actions = new Map(changes.filter(mayDeleteData).map((one) => [JSON.stringify(placeOf(one)), one.action]));
  const actionAt = (...place: Place): string | undefined => actions.get(JSON.stringify(place));
  const losses: Loss[] = [];
  const inVhosts = new Map<string, string[]>();
  for (const finding of findings) {
    const { kind, vhost, name, holds } = finding;
    if (actionAt(vhost, null)) {
      if (!inVhosts.has(vhost)) inVhosts.set(vhost, []);
      const why = holds === 0 ? 'that a client declared' : `and ${contentsOf(finding)}`;
      inVhosts.get(vhost)?.push(`the ${kind} ${quote(name)} ${why}`);
    } else {
      const fate =
        actionAt(vhost, name) === 'change' ? 'created again to change its settings, without' : 'deleted, with';
      const what = `RabbitMQ's queue ${label(finding)} would be ${fate} ${contentsOf(finding)}`;
      losses.push({ entry: entryOf([vhost, name], epoch), what });
    }
  }
  for (const [vhost, things] of inVhosts) {
    const more = things.length > 5 ? `; and ${things.length - 5} more` : '';
    const what = `RabbitMQ's vhost ${quote(vhost)} would be deleted, with ${things.slice(0, 5).join('; ')}${more}`;
    losses.push({ entry: entryOf([vhost, null], epoch), what });
  }
  return losses;
}
