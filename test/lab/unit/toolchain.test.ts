import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { folderOf, type Recipe } from '../../../lab/cache/recipe';
import { writeLauncher } from '../../../lab/processes';
import { parseInvocation, startsPlugins } from '../../../lab/toolchain/arguments';
import {
  neededAddons,
  neededRabbitMq,
  needsKubernetesPlugin,
  needsLocalProvisioner,
} from '../../../lab/toolchain/needs';
import { type Plugin, pluginFile } from '../../../lab/toolchain/tools';

const folder = mkdtempSync(join(tmpdir(), 'lab-toolchain-'));
afterAll(() => rmSync(folder, { recursive: true }));

describe('a Pulumi command line', () => {
  test.each([
    ['up -s dev --yes', { verb: 'up', stack: 'dev' }],
    ['update --stack=prod', { verb: 'up', stack: 'prod' }],
    ['-C site --color never preview -s=dev', { verb: 'preview', stack: 'dev', cwd: 'site' }],
    ['up -ys dev --config-file other.yaml', { verb: 'up', stack: 'dev', configFile: 'other.yaml' }],
    ['up --help', { verb: undefined }],
  ])('%s', (line, expected) => {
    expect(parseInvocation(line.split(' '))).toMatchObject(expected);
  });

  test('editing the config needs no plugin', () => {
    expect(startsPlugins(parseInvocation(['config', 'set', 'up', '1']))).toBe(false);
    expect(startsPlugins(parseInvocation(['destroy']))).toBe(true);
  });
});

describe('the kubernetes plugin', () => {
  test.each([
    ['config: { proxmox-eksd:cluster: { cni: none } }', false],
    ['config: { proxmox-eksd:cluster: { name: defaults-to-cilium } }', true],
    ['config: { proxmox-eksd:cluster: { cni: routed }, proxmox-eksd:storage: {} }', true],
    ['config: { proxmox-eksd:clusterStack: dev, proxmox-eksd:rabbitmq: null }', true],
    ['config: { proxmox-eksd:cluster: { cni: routed }, proxmox-eksd:charts: {} }', true],
    ['config: { proxmox-eksd:clusterStack: dev }', false],
    ['encryptionsalt: only', false],
    ['', false],
  ])('%p needs it: %p', (text, needed) => {
    expect(needsKubernetesPlugin(text)).toBe(needed);
  });

  test('is needed by prod, and not by dev', () => {
    const needs = (stack: string) => needsKubernetesPlugin(readFileSync(`Pulumi.${stack}.yaml`, 'utf8'));
    expect([needs('dev'), needs('prod')]).toEqual([false, true]);
  });
});

test.each([
  ['proxmox-eksd:cluster: {}', undefined, false],
  ['proxmox-eksd:rabbitmq: {}', '4.2.5', true],
  ['proxmox-eksd:rabbitmq: { version: v4.1.3 }, proxmox-eksd:storage: { type: existing }', '4.1.3', false],
  ['proxmox-eksd:storage: { className: fast }', undefined, true],
  ['proxmox-eksd:storage: { type: Local }', undefined, true],
])('%p needs the images of RabbitMQ %p and of the provisioner: %p', (sections, version, provisioner) => {
  const text = `config: { ${sections} }`;
  expect([neededRabbitMq(text), needsLocalProvisioner(text)]).toEqual([version, provisioner]);
});

test.each([
  ['routed', '{ metrics: true, ingress: false, loadBalancer: [192.168.30.200/32] }', ['metrics', 'loadBalancer']],
  ['cilium', '{ ingress: {}, loadBalancer: [192.168.30.200/32] }', ['ingress']],
  ['routed', 'null', []],
])('with cni: %s, the add-ons %s need the images of %p', (cni, addons, needed) => {
  const text = `config: { proxmox-eksd:cluster: { cni: ${cni} }, proxmox-eksd:addons: ${addons} }`;
  expect(neededAddons(text)).toEqual(needed);
});

test('a launcher passes on awkward words unchanged', () => {
  const plugin: Plugin = { name: 'tls', version: '1.0.0', origin: 'stand-in', command: ['echo', "it's $HOME"] };
  writeLauncher(pluginFile(folder, plugin), plugin.command);
  expect(execFileSync(pluginFile(folder, plugin), ['a  b'], { encoding: 'utf8' })).toBe("it's $HOME a  b\n");
});

describe('a cache folder', () => {
  function recipe(file: string, content: string, ...args: Recipe['args']): Recipe {
    writeFileSync(join(folder, file), content);
    return { name: 'tool', title: 'a tool', script: join(folder, file), args };
  }

  test('depends on what the script says, not on where it is', () => {
    expect(folderOf(recipe('a.sh', 'one'))).toBe(folderOf(recipe('b.sh', 'one')));
    expect(folderOf(recipe('a.sh', 'one'))).not.toBe(folderOf(recipe('b.sh', 'two')));
  });

  test('changes with what it is built from', () => {
    const builtFrom = (content: string) => folderOf(recipe('top.sh', 'same', recipe('base.sh', content)));
    expect(builtFrom('one')).not.toBe(builtFrom('two'));
  });
});
