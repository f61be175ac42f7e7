// Writes docs/reference.md and stack.schema.json. With --check, it fails if either is stale, or if a key's
// description is a fragment.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { format, resolveConfig } from 'prettier';
import { stackJsonSchema } from './json-schema';
import { referencePage } from './markdown';
import { readStackKeys, ROOT } from './stack';
import { fragments } from './wording';

async function main(): Promise<void> {
  const { check } = parseArgs({ options: { check: { type: 'boolean' } } }).values;
  const keys = readStackKeys();
  const files = {
    'docs/reference.md': referencePage(keys),
    'stack.schema.json': JSON.stringify(stackJsonSchema(keys)),
  };
  const problems = check ? fragments([...keys.sections, ...keys.secrets]) : [];
  for (const [file, raw] of Object.entries(files)) {
    const filepath = join(ROOT, file);
    const text = await format(raw, { ...(await resolveConfig(filepath)), filepath, proseWrap: 'always' });
    if (!check) writeFileSync(filepath, text);
    else if (!existsSync(filepath) || readFileSync(filepath, 'utf8') !== text)
      problems.push(`${file} is stale; run npm run docs`);
  }
  if (problems.length > 0) throw new Error([...new Set(problems)].join('\n'));
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
