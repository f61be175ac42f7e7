# Applies each stack after a merge, in the order of PROXMOX_EKSD_STACKS.
name: Apply

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions: {}

jobs:
  apply:
    if: vars.PROXMOX_EKSD_STACKS != '' && github.ref == 'refs/heads/main'
    runs-on: ${{ vars.PROXMOX_EKSD_RUNNER || 'self-hosted' }}
    # A roll of many nodes takes hours, and a run that is cut off leaves the stack locked.
    timeout-minutes: 1440
    permissions:
      contents: read
    strategy:
      max-parallel: 1
      matrix:
        stack: ${{ fromJSON(vars.PROXMOX_EKSD_STACKS) }}
    # Limit this environment to the branch main.
    environment: ${{ matrix.stack }}
    concurrency:
      group: apply-${{ matrix.stack }}
      cancel-in-progress: false
    env:
      STACK: ${{ matrix.stack }}
    steps:
      - uses: actions/checkout@v5
        with:
          # The newest commit, so that a late or repeated job doesn't undo a later merge.
          ref: main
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

      - name: Apply
        env:
          PULUMI_BACKEND_URL: ${{ secrets.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          PROXMOX_VE_API_TOKEN: ${{ secrets.PROXMOX_VE_API_TOKEN }}
        run: proxmox-eksd up --stack "$STACK" --yes
