import { join } from 'node:path';
import { z } from 'zod';
import { EDIT_COSTS } from '../../lib/schema/edit-cost';
import { describe as withDescriptions } from '../../scripts/reference/json-schema';
import { readKey } from '../../scripts/reference/keys';
import { sectionBlocks } from '../../scripts/reference/markdown';
import { Declared } from '../../scripts/reference/source';
import { fragmentIn, fragments } from '../../scripts/reference/wording';
import * as fixture from './fixture';

const declared = Declared.module(join(__dirname, 'fixture.ts'));

function read(name: 'pools' | 'careless') {
  const problems: string[] = [];
  const field = { schema: fixture[name], declared: declared.at(name) };
  return { key: readKey(name, field, { path: '', problems }, '/** A section. */'), problems };
}

test('a row has the default as it is typed, the comment of its own key, and the nearest edit', () => {
  const { key, problems } = read('pools');
  expect(problems).toEqual([]);
  expect(sectionBlocks(key).at(-1).split('\n').slice(2)).toEqual([
    "| `NAME.memory` | size | `4GiB` | restart | Each VM's. |",
    '| `NAME.count` | 0 to 9 | **required** | action | How many, of `a\\|b` and `user@realm`; see [pools](configuration.md#pools). |',
    "| `NAME.tags` | list of text | none | live | Proxmox's. |",
    '| `NAME.hosts` | list of text | all hosts | new | Where they run. |',
    '| `NAME.disks` | list of text or mapping | none | rebuild | Further disks. |',
    '| `NAME.disks[].format` | `ext4` or `xfs` | `ext4` | rebuild | The file system. |',
    '| `NAME.disks[].mode` | text | `"0644"` | rebuild | As chmod takes it. |',
    '| `NAME.disks[].timeout` | time | `5m` | live | For the mount. |',
  ]);
});

test("the cluster's section has the keys that its distributions share once, and the others under each", () => {
  const { key } = read('pools');
  const [memory, count] = key.forms[0].keys;
  const forms = [count, { ...count, edit: 'never' as const }].map((own) => ({ via: '', keys: [memory, own] }));
  const text = sectionBlocks({ ...key, name: 'cluster', forms }).join('\n');
  expect(text.match(/^### .*|^\| `\w+`/gm)).toEqual([
    '| `memory`',
    ...['### cluster with eks-distro', '| `count`', '### cluster with microk8s', '| `count`'],
  ]);
});

test('every comment that falls short is named', () => {
  expect(read('careless').problems).toEqual([
    expect.stringMatching(/^careless.bare has no description/),
    expect.stringMatching(/^careless.bare has no edit cost/),
    expect.stringMatching(/^careless.misspelt has "@cost cheap"; the only tag is @default/),
    expect.stringMatching(/^careless.misspelt has no edit cost/),
    expect.stringMatching(/^careless.twice has a @default tag that its schema contradicts/),
  ]);
});

test('the JSON schema describes each key in its place, even where two share a zod schema', () => {
  const schema: any = withDescriptions(z.toJSONSchema(fixture.pools, { io: 'input' }), read('pools').key);
  const { tags, hosts, count, disks } = schema.additionalProperties.properties;
  expect(tags.description).toBe("Proxmox's.\nEdit: The edit applies in place, and no node is drained.");
  expect(hosts.description).toMatch(/^Where they run.\nDefault: all hosts.\n/);
  expect(count.description).toMatch(/see pools \(docs\/configuration.md#pools\)/);
  expect(disks.items.anyOf[1].properties.format.description).toMatch(
    /^The file system.\nDefault: `ext4`.\nEdit: The preview refuses/,
  );
});

test.each([
  ["Each VM's.", /put a noun after "VM's"/],
  ["Managed policies to attach, AWS's, or your own.", /put a noun after "AWS's"/],
  ['For the images from one private registry.', /not with "For"/],
  ['Name servers. The nodes use them in this order.', /at least 5 words/],
  ['`a b c d` and [more](a.md).', /at least 5 words/],
  ['The memory of each VM', /full stop/],
])('"%s" is a fragment', (description, remedy) => {
  expect(fragmentIn(description)).toMatch(remedy);
});

test('whole sentences pass, as does the legend of edit costs', () => {
  const whole = [
    'Virtual CPUs for each VM. A control plane needs at least 2.',
    "[Replaces](a.md) all the cluster's objects.",
  ];
  expect([...whole, ...Object.values(EDIT_COSTS)].filter(fragmentIn)).toEqual([]);
});

test('a fragment is reported with the path of its key', () => {
  expect(fragments([read('pools').key])).toContainEqual(
    expect.stringMatching(/^pools.NAME.disks\[\].timeout is described by a fragment; /),
  );
});
