import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import execa from 'execa';
import { parse } from 'yaml';

const read = (file: string) => parse(readFileSync(file, 'utf8'));
const workflow = (name: string) => read(`examples/workflows/${name}.yml`);
const script = (name: string, step: string) => workflow(name).jobs[name].steps.find((one) => one.name === step).run;

const folder = mkdtempSync(join(tmpdir(), 'workflows-'));
const planFile = join(folder, 'plan.md');
afterAll(() => rmSync(folder, { recursive: true }));

describe.each(['plan', 'apply', 'drift'])('the %s workflow', (name) => {
  const { on, permissions, jobs } = workflow(name);
  const job = jobs[name];

  test('is skipped where no stack is named, and runs one job at a time for a stack', () => {
    expect(job.if).toMatch(/^vars.PROXMOX_EKSD_STACKS != ''( &&|$)/);
    expect(job.concurrency.group).toContain(`${name}-\${{ matrix.stack }}`);
    expect(job.concurrency['cancel-in-progress'] ?? false).toBe(name === 'plan');
  });

  test('gives secrets to one step, and puts no expression in a script', () => {
    expect(permissions).toEqual({});
    expect(job.permissions).toEqual({ contents: 'read', ...(name === 'plan' && { 'pull-requests': 'write' }) });
    expect(JSON.stringify(on)).not.toContain('pull_request_target');
    expect(job.steps.filter((step) => JSON.stringify(step).includes('secrets.'))).toHaveLength(1);
    expect(job.steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
  });

  test('installs a CLI as new as the package needs, and can log in to Pulumi Cloud', () => {
    const install = job.steps.find(({ uses }) => uses?.startsWith('pulumi/actions'));
    expect(install.with['pulumi-version']).toBe(read('package.json').peerDependencies['@pulumi/pulumi']);
    expect(job.steps.map(({ env }) => env?.PULUMI_ACCESS_TOKEN)).toContain('${{ secrets.PULUMI_ACCESS_TOKEN }}');
  });
});

test("a fork's pull request is not previewed", () => {
  expect(workflow('plan').jobs.plan.if).toContain(
    '&& github.event.pull_request.head.repo.full_name == github.repository',
  );
});

test.each([
  [0, 0, ''],
  [1, 1, ''],
  [2, 0, ''],
  [3, 0, '::warning::This change deletes data.'],
])('a plan that exits with %i ends its step with %i', async (status, exitCode, stdout) => {
  const cli = `proxmox-eksd() { echo "$*"; return ${status}; }\n`;
  const env = { STACK: 'a $(b)', RUNNER_TEMP: folder, GITHUB_STEP_SUMMARY: join(folder, 'summary') };
  const result = await execa('bash', ['-e', '-c', cli + script('plan', 'Plan')], { env, reject: false });
  expect(result).toMatchObject({ exitCode, stdout });
  expect(readFileSync(planFile, 'utf8')).toBe('plan --stack a $(b) --format markdown\n');
});

describe('the comment', () => {
  const BOT = { login: 'github-actions[bot]' };
  const MARKER = '<!-- proxmox-eksd plan prod -->';
  let comments: { id: number; user: object; body: string }[];

  // As GitHub does for a token that may write, it lets anybody's comment be edited.
  const github = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://127.0.0.1');
    const reply = (status: number, data: object) => response.writeHead(status).end(JSON.stringify(data));
    if (request.headers.authorization !== 'Bearer token') return reply(401, { message: 'Bad credentials' });
    const route = `${request.method} ${pathname.replace('/repos/ops/site/issues/', '')}`;
    if (route === 'GET 7/comments') {
      const [size, page] = [
        Math.min(Number(searchParams.get('per_page') ?? 30), 100),
        Number(searchParams.get('page')),
      ];
      return reply(200, comments.slice((page - 1) * size, page * size));
    }
    const { body }: any = await json(request);
    if (route === 'POST 7/comments') return reply(201, [comments.push({ id: comments.length, user: BOT, body })]);
    const comment = comments.find(({ id }) => route === `PATCH comments/${id}`);
    return comment ? reply(200, Object.assign(comment, { body })) : reply(404, { message: 'Not Found' });
  });
  beforeAll(() => once(github.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => github.close());
  beforeEach(() => (comments = []));

  function comment(plan?: string, more = {}) {
    if (plan === undefined) rmSync(planFile, { force: true });
    else writeFileSync(planFile, plan);
    writeFileSync(join(folder, 'step'), script('plan', 'Comment'));
    const env = {
      GITHUB_API_URL: `http://127.0.0.1:${(github.address() as any).port}`,
      GITHUB_SERVER_URL: 'https://example.net',
      GITHUB_REPOSITORY: 'ops/site',
      GITHUB_RUN_ID: '99',
      GITHUB_TOKEN: 'token',
      RUNNER_TEMP: folder,
      ...{ STACK: 'prod', PULL_REQUEST: '7', COMMIT: 'abc123', ...more },
    };
    return execa(process.execPath, [join(folder, 'step')], { env, extendEnv: false });
  }

  test('is made once for each stack, and then kept up to date', async () => {
    await comment('other\n', { STACK: 'prod-rabbitmq' });
    await comment('first\n');
    await comment('`$(second)` "é"\n');
    expect(comments.map(({ body }) => body)).toEqual([
      expect.stringContaining('other'),
      `${MARKER}\n\`$(second)\` "é"\n\nFor abc123 ([log](https://example.net/ops/site/actions/runs/99))`,
    ]);
  });

  test("is found on the third page, past a stranger's that holds the marker and a deleted user's", async () => {
    const theirs = Array.from({ length: 230 }, (_, id) => ({
      id,
      user: id ? { login: 'stranger' } : null,
      body: MARKER,
    }));
    comments = [...theirs, { id: 230, user: BOT, body: `${MARKER}\nold` }];
    await comment('new');
    expect(comments.filter(({ body }) => body !== MARKER)).toEqual([
      { id: 230, user: BOT, body: expect.stringContaining('\nnew\n') },
    ]);
  });

  test('replaces a stale plan when the job fails before the preview', async () => {
    comments = [{ id: 0, user: BOT, body: `${MARKER}\nno changes` }];
    await comment();
    expect(comments.map(({ body }) => body)).toEqual([expect.stringContaining('the job failed before the preview')]);
  });

  test('fails its step when GitHub refuses', async () => {
    await expect(comment('plan', { GITHUB_TOKEN: 'stale' })).rejects.toThrow(/401 .*Bad credentials/);
  });
});
