import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

test('the package depends on just what its code imports', () => {
  const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
  const files = ['config', 'components', 'lib', 'automation'].flatMap((folder) =>
    (readdirSync(folder, { recursive: true }) as string[])
      .filter((file) => file.endsWith('.ts'))
      .map((file) => join(folder, file)),
  );
  const imported = files.flatMap(
    (file) => readFileSync(file, 'utf8').match(/(?<=(from |import\()')(?!node:)(@[\w-]+\/)?\w[\w.-]*/g) ?? [],
  );
  expect([...new Set(imported)].sort()).toEqual(Object.keys({ ...dependencies, ...peerDependencies }).sort());
});
