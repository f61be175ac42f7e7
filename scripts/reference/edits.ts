/** The words of the `@edit` tag: what a change of a key does to a stack that runs. */
export const EDITS = {
  live: 'Applies with no drain',
  roll: 'Each node that it concerns is drained, changed and healthy again before the next',
  restart: 'As roll, with a restart of the VM',
  brokers: "RabbitMQ's brokers restart one at a time, from the last",
  new: 'Applies to the VMs or volumes that are made, or rebuilt, from then on',
  action: 'Adds, removes, rebuilds or restores, as its meaning says',
  unsafe: 'Data does not follow it, so the preview asks for consent while there is any',
  rebuild: 'Refused in the preview, unless the same edit raises a `rebuild` counter',
  never: 'Refused in the preview',
};

export type Edit = keyof typeof EDITS;

export const isEdit = (word: string): word is Edit => Object.hasOwn(EDITS, word);
