// What earlier runs have given the brokers, as the stack's state has it.
import { dataGuard } from '../../../lib/data-loss/guard';
import { digest } from '../../../lib/digest';
import { currentVersion } from '../../../lib/kubernetes/content-name';
import { savedStack } from '../../../lib/pulumi/outputs';
import type { BrokersRef } from './brokers';
import type { Former } from './definitions/changes';
import type { LedgerInputs } from './definitions-steps';
import type { RabbitMqSettings } from './settings';

type SecretOutputs = Partial<Record<'data' | 'stringData', Record<string, string>>> & {
  readonly metadata: { readonly name: string };
  readonly immutable?: boolean;
};

interface SavedSecret {
  readonly name: string;
  readonly definitions: string;
  /** A digest of the other files. */
  readonly others: string;
  readonly isImmutable: boolean;
}

interface SavedBrokers extends BrokersRef {
  readonly replicas: number;
  readonly version?: string;
  readonly ledger?: string;
  readonly stepId: string;
}

export interface History {
  readonly secret?: SavedSecret;
  readonly ledger?: LedgerInputs & { readonly result: string };
  /** The brokers after the last run that succeeded. */
  readonly brokers?: SavedBrokers;
  /** Undefined for new brokers. */
  readonly former?: Former;
}

export async function historyOf(resourceName: string, { name, namespace }: RabbitMqSettings): Promise<History> {
  const saved = await savedStack();
  // After a rename by alias, the state has the former name. A name that is still declared is another RabbitMqHa's.
  const found = (await currentVersion({ resourceName, kind: 'Secret', namespace, prefix: name }))?.resourceName;
  const savedName = found && !dataGuard().keeps(`rabbitmq ${found}`) ? found : resourceName;

  const outputs = saved.outputsOf<SecretOutputs>('Secret', savedName);
  const secret = outputs && readSecret(outputs);
  const ledger = saved.outputsOf<History['ledger']>('Ledger', savedName);
  const brokers = saved.outputsOf<SavedBrokers>('Brokers', savedName);
  const definitions = (ledger ?? secret)?.definitions;
  const unfinished = ledger && ledger.result !== brokers?.ledger ? ledger.changes : [];
  return { secret, ledger, brokers, former: definitions ? { definitions, unfinished } : undefined };
}

function readSecret({ metadata, immutable = false, data = {}, stringData }: SecretOutputs): SavedSecret {
  const decoded = Object.entries(data).map(([file, text]) => [file, Buffer.from(text, 'base64').toString()] as const);
  const { 'definitions.json': definitions = '', ...others } = stringData ?? Object.fromEntries(decoded);
  return { name: metadata.name, definitions, others: digest(others), isImmutable: immutable };
}
