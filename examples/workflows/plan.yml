# Previews each stack in a pull request, and keeps one comment for it up to date.
name: Plan

on: pull_request

permissions: {}

jobs:
  # Any branch can edit a workflow to read a secret of the repository, with nobody's approval.
  secrets:
    if: >-
      vars.PROXMOX_EKSD_STACKS != '' &&
      github.event.pull_request.head.repo.full_name == github.repository &&
      github.actor != 'dependabot[bot]'
    runs-on: ${{ vars.PROXMOX_EKSD_RUNNER || 'self-hosted' }}
    timeout-minutes: 5
    steps:
      - name: Refuse secrets that are in no environment
        if: env.ARE_SET == 'true'
        env:
          ARE_SET: >-
            ${{ secrets.PULUMI_BACKEND_URL != '' || secrets.PULUMI_ACCESS_TOKEN != '' ||
            secrets.PULUMI_CONFIG_PASSPHRASE != '' || secrets.PROXMOX_VE_API_TOKEN != '' }}
        run: |
          echo "::error::Every branch can read the stacks' secrets. Move them from the repository to its environments."
          exit 1

  plan:
    needs: secrets
    # Forks and Dependabot get no secrets, and their code must not reach the runner.
    if: >-
      vars.PROXMOX_EKSD_STACKS != '' &&
      github.event.pull_request.head.repo.full_name == github.repository &&
      github.actor != 'dependabot[bot]'
    runs-on: ${{ vars.PROXMOX_EKSD_RUNNER || 'self-hosted' }}
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(vars.PROXMOX_EKSD_STACKS) }}
    # The preview runs the pull request's code with the stack's secrets, so this environment needs required reviewers.
    environment: ${{ matrix.stack }}-plan
    # Not the group of `apply`: a job that joins a group cancels the one that waits there.
    concurrency:
      group: plan-${{ matrix.stack }}-${{ github.event.number }}
      cancel-in-progress: true
    env:
      STACK: ${{ matrix.stack }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: pulumi/actions@v7
        with:
          pulumi-version: ^3.248.0
      - name: Install
        run: |
          npm ci
          # In proxmox-eksd's own repository, npm links no command.
          test -e node_modules/.bin/proxmox-eksd || ln -s ../../dist/automation/cli/main.js node_modules/.bin/proxmox-eksd
          echo "$PWD/node_modules/.bin" >>"$GITHUB_PATH"

      - name: Plan
        env:
          PULUMI_BACKEND_URL: ${{ secrets.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          PROXMOX_VE_API_TOKEN: ${{ secrets.PROXMOX_VE_API_TOKEN }}
        run: |
          status=0
          proxmox-eksd plan --stack "$STACK" --format markdown >"$RUNNER_TEMP/plan.md" || status=$?
          cat "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"
          case $status in
            0 | 2) ;;
            3) echo '::warning::This change deletes data.' ;;
            *) exit "$status" ;;
          esac

      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        shell: node {0}
        run: |
          const { existsSync, readFileSync } = require('node:fs');
          const { env } = process;

          async function call(method, path, body) {
            const response = await fetch(`${env.GITHUB_API_URL}/repos/${env.GITHUB_REPOSITORY}/issues/${path}`, {
              method,
              headers: { authorization: `Bearer ${env.GITHUB_TOKEN}`, 'content-type': 'application/json' },
              body: body && JSON.stringify({ body }),
              signal: AbortSignal.timeout(30_000),
            });
            if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${await response.text()}`);
            return response.json();
          }

          // Anybody can write the marker, so the author counts too.
          const marker = `<!-- proxmox-eksd plan ${env.STACK} -->`;
          const isOurs = ({ user, body }) => user?.login === 'github-actions[bot]' && body.startsWith(marker);

          async function findOurs(page = 1) {
            const comments = await call('GET', `${env.PULL_REQUEST}/comments?per_page=100&page=${page}`);
            return comments.find(isOurs) ?? (comments.length < 100 ? undefined : findOurs(page + 1));
          }

          const file = `${env.RUNNER_TEMP}/plan.md`;
          const plan = existsSync(file) && readFileSync(file, 'utf8');
          const log = `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}/actions/runs/${env.GITHUB_RUN_ID}`;
          const text = plan || `### ❌ Plan for \`${env.STACK}\`: the job failed before the preview\n`;
          const body = `${marker}\n${text}\nFor ${env.COMMIT} ([log](${log}))`;

          findOurs().then((ours) =>
            ours ? call('PATCH', `comments/${ours.id}`, body) : call('POST', `${env.PULL_REQUEST}/comments`, body),
          );
