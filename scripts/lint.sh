#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/node_modules/.bin:$PATH

tsc --noEmit
depcruise --output-type err-long index.ts config components lib automation
eslint --max-warnings 0 .
prettier --check --log-level warn .
tsx scripts/reference/main.ts --check
actionlint .github/workflows/*.yml examples/workflows/*.yml
git ls-files -z --cached --others --exclude-standard '*.sh' .ci/run |
  xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR
scripts/lint-lab.sh
