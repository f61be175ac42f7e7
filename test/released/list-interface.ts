// Prints what the project in the current directory offers its users, with one export, flag or key on each line.
import { Command } from 'commander';
import { COMMAND_LINE, ENTRY_POINTS, entryPoint } from './entry-points';
import { loadFromProject } from './program';

function* exportsOf(name: string) {
  for (const [key, value] of Object.entries<any>(loadFromProject(entryPoint(name)))) {
    yield `export ${name} ${key}`;
    if (value.prototype instanceof Error) yield `export ${name} ${key} is an error`;
  }
}

function* flagsOf(command: Command, words = command.name()): Iterable<string> {
  const argumentsOf = command.registeredArguments.filter(({ required }) => required);
  yield `command ${words} takes ${argumentsOf.length} required arguments`;
  for (const { short, long, required, defaultValue, argChoices = [] } of command.options) {
    for (const flag of [short, long].filter(Boolean)) yield `command ${words} ${flag}${required ? ' VALUE' : ''}`;
    for (const choice of argChoices) yield `command ${words} ${long} ${choice}`;
    if (defaultValue !== undefined) yield `command ${words} ${long} is by default ${defaultValue}`;
  }
  for (const subcommand of command.commands) yield* flagsOf(subcommand, `${words} ${subcommand.name()}`);
}

function commandLine() {
  const programs: Command[] = [];
  Command.prototype.parseAsync = async function () {
    programs.push(this);
    return this;
  };
  loadFromProject(COMMAND_LINE);
  return programs[0];
}

function* keysOf(schema: any, path: string): Iterable<string> {
  if (typeof schema !== 'object') return;
  yield `key ${path}`;
  for (const value of schema.enum ?? []) yield `key ${path} takes ${value}`;
  for (const branch of [...(schema.anyOf ?? []), ...(schema.oneOf ?? [])]) yield* keysOf(branch, path);
  for (const [key, inner] of Object.entries(schema.properties ?? {})) yield* keysOf(inner, `${path}.${key}`);
  yield* keysOf(schema.items, `${path}[]`);
  yield* keysOf(schema.additionalProperties, `${path}.NAME`);
}

const { properties: sections } = loadFromProject(entryPoint('./stack.schema.json')).properties.config;
const lines = [
  ...ENTRY_POINTS.map((name) => `export ${name}`),
  ...['.', './automation', './providers'].flatMap((name) => [...exportsOf(name)]),
  ...flagsOf(commandLine()),
  ...Object.entries(sections).flatMap(([key, schema]) => [...keysOf(schema, key)]),
];
console.log([...new Set(lines)].sort().join('\n'));
