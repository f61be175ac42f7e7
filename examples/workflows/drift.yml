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
      - name: Trust Proxmox
        if: vars.PROXMOX_CA != ''
        env:
          PROXMOX_CA: ${{ vars.PROXMOX_CA }}
        run: |
          if [[ $PROXMOX_CA != *'-----BEGIN CERTIFICATE-----'* ]]; then
            echo '::error::The variable PROXMOX_CA holds no certificate; set it to the text of /etc/pve/pve-root-ca.pem.'
            exit 1
          fi
          mkdir -p "$RUNNER_TEMP/ca"
          printf '%s\n' "$PROXMOX_CA" | cat - "${NODE_EXTRA_CA_CERTS:-/dev/null}" >"$RUNNER_TEMP/ca/extra.pem"
          # Node reads the first variable, and Pulumi's plugins the second. Both keep the CAs that the runner trusts.
          echo "NODE_EXTRA_CA_CERTS=$RUNNER_TEMP/ca/extra.pem" >>"$GITHUB_ENV"
          echo "SSL_CERT_DIR=$RUNNER_TEMP/ca:${SSL_CERT_DIR:-/etc/ssl/certs:/etc/pki/tls/certs}" >>"$GITHUB_ENV"

      - name: Compare
        env:
          PULUMI_BACKEND_URL: ${{ secrets.PULUMI_BACKEND_URL }}
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          PROXMOX_VE_API_TOKEN: ${{ secrets.PROXMOX_VE_API_TOKEN }}
        run: proxmox-eksd plan --stack "$STACK" --refresh --format markdown >>"$GITHUB_STEP_SUMMARY"
