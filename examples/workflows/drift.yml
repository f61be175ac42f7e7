# Fails, with the plan as its summary, when a stack is not as its file says. It changes nothing.
name: Drift

on:
  schedule:
    - cron: '17 5 * * *'
  workflow_dispatch:

permissions: {}

jobs:
  drift:
    if: vars.PROXMOX_EKSD_STACKS != ''
    runs-on: ${{ vars.PROXMOX_EKSD_RUNNER || 'self-hosted' }}
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        stack: ${{ fromJSON(vars.PROXMOX_EKSD_STACKS) }}
    # Limit this environment to the branch main. It then needs no reviewers.
    environment: ${{ matrix.stack }}-drift
    concurrency:
      group: drift-${{ matrix.stack }}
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

      - name: Compare
        env:
          PULUMI_BACKEND_URL: ${{ secrets.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          PROXMOX_VE_API_TOKEN: ${{ secrets.PROXMOX_VE_API_TOKEN }}
        run: proxmox-eksd plan --stack "$STACK" --refresh --format markdown >>"$GITHUB_STEP_SUMMARY"
